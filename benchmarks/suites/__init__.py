"""One function a suite: it takes the `Setup` and yields rows, tables and plots."""
