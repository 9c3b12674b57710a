"""The files that are written from a class record for the instructor and the LMS."""
