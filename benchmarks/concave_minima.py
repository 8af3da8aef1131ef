"""How often skglm finds a lower minimum of MCP or SCAD: python -m benchmarks.concave_minima"""

import warnings

import numpy as np

from benchmarks.jobs.concave import GAMMAS, rivals
from benchmarks.workloads import dense

SHAPES = (100, 30), (200, 100), (400, 60), (1000, 40), (100, 400), (300, 1000)


def excesses(family, seed, steps):
    """Our objective over skglm's, less one, at one alpha or along a path of a random problem."""
    rng, (n, p) = np.random.default_rng(seed), SHAPES[seed % len(SHAPES)]
    design = rng.choice(["ar1", "blocks"]), rng.choice([0, 0.5, 0.7, 0.9]), rng.choice([3, 6, 12])
    # Classes stop short of the alphas at which they separate, and there is no minimum.
    end = {"gaussian": (0.02, 0.08), "binomial": (0.15, 0.4)}[family][3 * p > n]
    shares = np.geomspace(0.9, end, 30)
    shares = shares if steps > 1 else rng.choice(shares, 1)
    ours, theirs, objectives = rivals(
        rng.choice([*GAMMAS]), family, *dense(n, p, *design, seed), shares
    )
    return objectives(ours()) / objectives(theirs()) - 1


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for family in "gaussian", "binomial":
        for job, steps, count in ("fits", 1, 600), ("path steps", 30, 60):
            found = np.concatenate([excesses(family, seed, steps) for seed in range(count)])
            higher, lower = np.mean(found > 1e-6), np.mean(found < -1e-6)
            print(
                f"{family}, {len(found):,} {job}: ours is higher in {higher:.1%}, by up to "
                f"{found.max():.1%}, and lower in {lower:.1%}"
            )
