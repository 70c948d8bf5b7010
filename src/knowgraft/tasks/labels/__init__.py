"""Labels as nodes of a graph: which nodes they are, and their places in its hierarchy."""
