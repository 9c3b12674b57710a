"""Finds the top-level statements that an agent depends on, without running any.

scopes: what a name refers to.  reader: what one piece of code reads, writes and calls.
analysis: the same through calls, aliases and imports.  prune: a backward pass over each file.
"""
