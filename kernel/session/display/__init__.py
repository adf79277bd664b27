"""Showing what a running cell sends: its result, its displays and its plots."""
