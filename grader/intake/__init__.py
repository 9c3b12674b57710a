"""Reads folders, zips and notebooks into a submission."""
