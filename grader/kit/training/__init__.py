"""What train.py is made of. It needs only NumPy, and holds no solution."""
