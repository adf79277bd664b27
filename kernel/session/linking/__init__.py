"""Finding and loading the libraries that a cell needs, or saying why there are none."""
