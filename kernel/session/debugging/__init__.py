"""Stopping a cell at its statements, and looking at its frames."""
