"""A cell's result, displays and plots. ``publisher.DisplayPublisher`` is the front class."""
