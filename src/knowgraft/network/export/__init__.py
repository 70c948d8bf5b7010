"""Exporting a network to ONNX."""
