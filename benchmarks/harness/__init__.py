"""What the topics share: the peers, a Jupyter client with a stopwatch, and tables."""
