"""A run's state: its types, read off live objects, and its image in the arena."""
