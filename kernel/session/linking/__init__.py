"""Linking a cell, with the libraries that it needs. ``libraries.Libraries`` is the front class."""
