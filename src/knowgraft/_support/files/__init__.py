"""Reading users' files (compression, encodings, tables, limits), writing ours, and the cache."""
