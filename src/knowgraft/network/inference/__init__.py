"""Running a trained network, with torch or with ONNX Runtime. `runner` imports neither."""
