"""The array front: scikit-learn estimators and path functions."""
