"""Line authorship as git notes, in git-ai's format."""
