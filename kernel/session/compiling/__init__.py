"""From source to bitcode, by way of the frontend. ``compiler.Compiler`` is the front class."""
