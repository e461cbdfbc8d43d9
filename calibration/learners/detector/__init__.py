"""Learns the detector: a cascade of trees, a screen and a judge, each on what fools those before it."""
