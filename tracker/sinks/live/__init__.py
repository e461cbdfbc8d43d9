"""Results as they happen: the window, and feeds to other programs."""
