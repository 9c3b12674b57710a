"""Importing a submission from memory, without the script code around its agent."""
