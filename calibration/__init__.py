"""Learning: labelled images in, a model out."""
