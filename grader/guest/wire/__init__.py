"""What crosses the sandbox's wall: messages, and the frames that carry them."""
