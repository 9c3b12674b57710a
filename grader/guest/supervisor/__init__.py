"""The sandbox's two processes: the warden that watches, and the worker that is locked down."""
