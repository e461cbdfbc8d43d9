"""Accuracy and speed suites, against dlib and MediaPipe. Run `python -m benchmarks --help`."""
