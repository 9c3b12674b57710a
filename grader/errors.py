"""Errors that are the user's to mend."""


class UserError(Exception):
    """Bad input or a missing prerequisite. The CLI prints the message alone and exits with 2."""
