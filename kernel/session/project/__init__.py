"""The user's own files: sources that are compiled apart, a project's, and edits to any of them."""
