"""Faces over time: identity, confidence and smoothing."""
