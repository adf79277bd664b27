"""The adapter between Jupyter's protocol and a session."""
