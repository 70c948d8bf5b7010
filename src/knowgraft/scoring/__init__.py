"""The frozen sentence encoder, and linear models over named features."""
