"""A class at once: a download -> reports -> marks, feedback and the filled gradebook."""
