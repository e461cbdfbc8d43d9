"""The numba policy, vectors, pixel sampling and similarities."""
