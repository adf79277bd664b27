"""The parts of the Compiler: its flags, its processes, and what they report."""
