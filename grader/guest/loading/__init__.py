"""Imports a submission without running the script code around its agent."""
