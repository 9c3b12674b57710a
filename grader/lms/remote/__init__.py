"""Read from and write to a running Moodle or Canvas, through its API."""
