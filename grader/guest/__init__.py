"""The only code that runs beside a student's. It is copied into the sandbox as its own package.

So it uses relative imports, and only the standard library, NumPy, Numba and Gymnasium.
"""
