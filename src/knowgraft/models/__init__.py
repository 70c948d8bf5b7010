"""A trained model at work: predictions and explanations, over torch or ONNX."""
