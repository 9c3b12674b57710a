"""Sending a class record to the LMS: the plan, the writes, and the log of them."""
