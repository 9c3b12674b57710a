"""Playing the student's agent, as the host asks."""
