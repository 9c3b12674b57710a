"""An assignment: its settings, matrices, secret and calibration."""
