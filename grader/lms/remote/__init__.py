"""Reading from and writing to a running Moodle or Canvas, through its API."""
