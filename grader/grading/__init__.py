"""Grading one submission: what is played, in which order, and when to stop."""
