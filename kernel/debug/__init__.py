"""Seeing a cell run: the debug adapter, for an editor, and the stepper of ``%%trace``."""
