"""Measures a model and its objective functions on labelled images."""
