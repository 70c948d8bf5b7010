"""`graph migrate`: rewriting the ids in a file for a new release of their graph."""
