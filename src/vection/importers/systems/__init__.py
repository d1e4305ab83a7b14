"""The networks that `vection import` knows. Each module here has `SYSTEMS`, a list of `System`."""
