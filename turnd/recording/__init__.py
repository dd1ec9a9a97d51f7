"""The file set, its watcher, and the capture of each change with its author."""
