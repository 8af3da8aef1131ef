"""One file a method: a Gram in, a Path out."""
