"""Choose what a person should check next."""
