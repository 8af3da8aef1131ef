"""What each argument and fitted attribute means, for every estimator that shares it."""

NO_EFFECT = "No effect."
ARGUMENTS = {
    "family": """"gaussian", "binomial", "multinomial", "poisson", "gamma" or "tweedie". Its
        deviance takes the place of the RSS. The link is the identity, the logit or the log.""",
    "power": "For the Tweedie family, the power of the mean that gives the variance; None for 1.5.",
    "scoring": """What the folds are judged by: "deviance" (for numbers, the squared error), "auc",
        "misclassification" or "absolute_error". Curves show an error, so for the AUC they show
        1 − AUC.""",
    "alpha": "The strength of the penalty; 0 gives the unpenalised fit.",
    "alphas": """The alphas to try, or how many (None for 100) to spread from the largest useful
        one down to `eps` of it.""",
    "dfmax": "End the alphas before a fit to all the rows uses more than this many columns.",
    "n_alphas": "The older name for a number of `alphas`.",
    "eps": """Where a spread of `alphas` ends, as a share of the largest. None is 1e-3, and then
        further down for as long as the optimum may lie below.""",
    "l1_ratio": "The lasso's share of the penalty, from 0 to 1; the rest is ridge.",
    "fit_intercept": "Whether the model has an intercept, which is never penalised.",
    "standardize": """Penalise the coefficients of columns scaled to unit standard deviation, inside
        each training fold. `coef_` stays in the columns' own units.""",
    "penalty_factor": """One multiplier for each column, as a list or by name: 0 keeps the column
        in, and `inf` keeps it out.""",
    "bounds": """(lower, upper) for the coefficients, in the columns' own units. Each side is None,
        a number, or one for each column, as a list or by name.""",
    "positive": "Keep every coefficient at 0 or above.",
    "column_groups": """Columns that enter and leave together: a size for consecutive groups, one
        label for each column, or lists of indices or names. An unlisted column stands alone.""",
    "force": "Indices or names of the columns that every model keeps.",
    "cv": """A number of unshuffled folds (None for five; stratified for classes), a splitter, or
        (train, test) pairs. The whole fit is repeated inside each fold.""",
    "rule": """"min" takes the least held-out error, and "1se" the simplest model within one
        standard error of it.""",
    "tol": """The largest duality gap to accept, as a share of the null model's objective; None for
        1e-9.""",
    "max_iter": "The most rounds that the solver may take.",
    "warm_start": "Start from the previous fit.",
    "n_jobs": "The most threads to use; by default, all that BLAS may.",
    "device": """"cuda" takes the products with X on a GPU, and "cpu" on the host. By default they
        are taken where X is.""",
}
# These only steer scikit-learn's algorithms, and are accepted so that its scripts keep running.
ARGUMENTS |= dict.fromkeys(
    """copy copy_X fit_path gcv_mode jitter precompute random_state selection
    solver verbose""".split(),  # noqa: SIM905
    NO_EFFECT,
)

ATTRIBUTES = {
    "coef_": "In the columns' own units; a row for each of several targets or classes.",
    "intercept_": "The intercept; one for each of several targets or classes.",
    "sparse_coef_": "`coef_` as a sparse matrix.",
    "solution_": """The model as a `Path` of one step, with its RSS or deviance, duality gap, count
        of non-zeros, norms and effective degrees of freedom.""",
    "fit_": "The `Fit` behind it: its method, and all that tuning tried.",
    "training_rows_": "A reference to the rows, for what reads them again. It is never pickled.",
    "search_": "The grid that the choice was made from, with its error curve.",
    "n_features_in_": "The number of columns of X.",
    "feature_names_in_": "Their names, if X was a frame.",
    "classes_": "Under a family of classes, their sorted labels.",
    "n_iter_": "The number of rounds that the solver took.",
    "solver_": 'Always "exact".',
    "dual_gap_": "The most by which the objective can exceed its minimum.",
    "alpha_": "The alpha that was chosen.",
    "alpha_1se_": "The largest alpha whose error is within one standard error of the least.",
    "l1_ratio_": "The L1 share that was chosen.",
    "alphas_": "The falling alphas that were tried.",
    "mse_path_": "(alphas, folds): the held-out error of each alpha in each fold.",
    "curve_": "The held-out error along the grid, with its `mean` and `standard_error`.",
    "path_": "The fits to all the rows along the grid, solved on request.",
}
