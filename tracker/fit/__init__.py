"""One fitting step, and the chain of steps."""
