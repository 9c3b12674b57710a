"""The report's models and their views."""
