"""Choosing what a person should check next."""
