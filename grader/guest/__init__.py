"""The only code that runs beside a student's. It is copied into the sandbox as its own package.

So it uses relative imports, and needs nothing but the standard library, NumPy and Numba.
"""
