"""Utilities for every package: files, the cache, errors, options, logging, devices and HTML."""
