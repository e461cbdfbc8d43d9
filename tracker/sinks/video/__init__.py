"""Results as video, with sound."""
