"""Neural layers, which map tensors to tensors and know nothing of files, tasks or methods.

Shapes are written with B rows in a batch, L tokens in a row, M mentions in a row, C candidates for
a mention, N nodes, E edges, Q graphs, and d for a vector's width.
"""
