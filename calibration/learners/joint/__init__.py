"""The default learner: one small network that moves all points at once."""
