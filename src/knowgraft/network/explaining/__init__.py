"""Measure what the network was given, and how much each link changed its answer."""
