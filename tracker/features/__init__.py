"""Channels and Haar features, shared by locating, fitting and training."""
