"""Runs the reference agent in every accepted variation, to find out what can be marked fairly."""
