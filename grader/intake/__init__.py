"""Folders, zips and notebooks -> a submission."""
