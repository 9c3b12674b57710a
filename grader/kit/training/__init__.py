"""The modules behind train.py. They need only NumPy, and hold no solution."""
