"""Estimators, and their export to ONNX."""
