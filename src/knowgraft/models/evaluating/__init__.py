"""What `evaluate` adds for a classifier, and its page."""
