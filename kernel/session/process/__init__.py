"""Starting, reaping and ending processes. ``processes.Processes`` is the front class."""
