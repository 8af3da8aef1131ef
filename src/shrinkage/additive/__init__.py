"""The additive model. `terms` is what a saved model holds, and needs only NumPy."""
