"""The table front: from a file or frame to a chosen, saved model."""
