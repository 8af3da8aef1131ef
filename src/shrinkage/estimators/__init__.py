"""The array front: scikit-learn estimators and path functions."""

from sklearn import exceptions

from shrinkage.errors import ConvergenceWarning

# A filter on scikit-learn's warning must catch ours. The base is added here rather than in
# `errors`, because importing scikit-learn there would add a second to every command.
ConvergenceWarning.__bases__ += (exceptions.ConvergenceWarning,)
