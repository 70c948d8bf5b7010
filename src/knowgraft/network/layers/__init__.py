"""Layers: tensors in, tensors out. They know nothing of files, tasks or methods.

Shapes are written with B rows, L tokens, C candidates, N nodes and E edges.
"""
