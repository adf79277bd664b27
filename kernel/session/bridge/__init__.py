"""The kernel's side of Python in a session: ``cxx``, and the executor's own cells."""
