"""Runs an instructor's pytest files outside the sandbox. Only their calls go into it."""
