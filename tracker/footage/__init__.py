"""What needs more than the current frame."""
