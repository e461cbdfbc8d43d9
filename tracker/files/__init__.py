"""Atomic output and versioned bundles."""
