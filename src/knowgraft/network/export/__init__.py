"""Writing a network as ONNX."""
