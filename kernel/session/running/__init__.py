"""The kernel's side of the executor: its processes, its streams and the reports of its failures."""
