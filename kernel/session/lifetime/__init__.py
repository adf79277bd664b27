"""Runs the steps of a cell, and destroys the objects that it replaces: see ``OldObjects``."""
