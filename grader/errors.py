"""Errors that the user can fix."""


class UserError(Exception):
    """Bad input or a missing prerequisite. The CLI prints the message alone and exits with 2."""
