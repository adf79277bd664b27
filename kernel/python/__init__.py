"""``cxx`` for a Python whose C++ runs in another process."""
