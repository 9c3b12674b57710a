"""Batch grading over HTTP. Each upload is a batch of its own, in a folder of its own."""
