"""The daemon's handlers, one module for each kind of request."""
