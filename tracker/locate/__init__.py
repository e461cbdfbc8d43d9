"""Viola-Jones: where to start a fit."""
