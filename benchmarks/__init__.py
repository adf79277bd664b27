"""Each module here is a topic, whose ``main`` measures it and prints Markdown."""
