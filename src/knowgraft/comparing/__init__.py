"""`compare`: measure whether a method's gain is real, and whether it comes from the facts."""
