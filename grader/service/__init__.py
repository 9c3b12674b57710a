"""Class records over HTTP: one for `qgrade mark`, and one for each upload to `qgrade serve`."""
