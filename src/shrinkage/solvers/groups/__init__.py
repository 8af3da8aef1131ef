"""The group lasso, for one or several targets."""
