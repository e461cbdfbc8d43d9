"""Which objective function suits a face."""
