"""The sandboxes in which student code runs, and the connection to them."""
