"""Precompiled headers of libraries: made in the background, and loaded in place of their text."""
