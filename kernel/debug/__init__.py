"""Seeing a cell run: the debug adapter, for an editor."""
