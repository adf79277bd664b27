"""Optimises, links and runs the code of cells. Nothing here is public."""
