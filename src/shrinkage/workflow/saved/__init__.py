"""What a model keeps, and all that a prediction needs from it."""
