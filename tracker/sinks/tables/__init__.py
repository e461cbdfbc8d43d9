"""Results as CSV, JSON Lines and NumPy arrays."""
