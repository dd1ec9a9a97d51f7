"""The review screen. It draws what the library says and asks what the commands ask."""
