"""Finds the line at fault, by tracing one failing step. Nothing here affects a mark."""
