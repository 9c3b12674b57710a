"""The messages between the host and a sandbox, and the frames that carry them."""
