"""Past trees written out away from the work tree: for export, and for bisect to run commands in."""
