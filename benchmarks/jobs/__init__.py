"""Each module here registers the jobs of one family of methods."""
