"""Frames in, faces out."""
