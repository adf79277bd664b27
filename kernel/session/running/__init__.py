"""The kernel's side of the optimisers and the executor. ``runner.Runner`` is the front class."""
