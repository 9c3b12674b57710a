"""Read submissions from learning management systems, and write grades in their formats."""
