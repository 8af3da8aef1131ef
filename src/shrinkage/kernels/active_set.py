"""The exact elastic net over a Gram matrix, by an active-set method.

Each coefficient's penalty is smooth between its breakpoints: zero and its two bounds. The members
of the active set lie inside such a segment, and the other coefficients stay where they are. A round

1. admits the columns that violate optimality, as one block of the Cholesky factor;
2. moves the members towards the minimum for their segments, and expels any that reaches a
   breakpoint on the way, until the minimum itself is reached.

The objective falls in every round, and correlation does not slow the method. The ridge term moves
the diagonal with alpha; an outdated factor then preconditions conjugate gradients, until
refactoring becomes the cheaper choice.
"""

import numpy as np

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.kernels import cholesky, optimality
from shrinkage.kernels.cholesky import delete, extend, solve_backward, solve_forward
from shrinkage.kernels.compiler import kernel
from shrinkage.kernels.optimality import GRADIENT_NOISE, Terms

_DEPENDENT = 1e-10
_SMALLEST_PIVOT = 1e-15


@kernel(cholesky, optimality)
def solve_path(
    gram: Floats,
    xy: Floats,
    y_norm: float,
    terms: Terms,
    alphas: Floats,
    coefs: Floats,
    factor: Floats,
    path: Floats,
    rounds: Ints,
    max_rounds: int,
    stop: Mask,
) -> None:
    """Fill `path` and `rounds` for each alpha, starting from the feasible point `coefs`.

    `gram` may be larger than `xy`; its leading corner is used. `factor` is scratch space, whose
    size caps the active set.
    """
    l1, l2, lower, upper = terms
    width, capacity = len(xy), len(factor)
    members = np.empty(capacity, np.int64)
    signs = np.empty(width)  # of each member's segment
    is_member = np.empty(width, np.bool_)
    factored = np.empty(width)  # the ridge term that each member's row of the factor holds
    gradient, earlier, violations = np.empty(width), np.empty(width), np.empty(width)
    right, half, target = np.empty(capacity), np.empty(capacity), np.empty(capacity)
    pinned, wasted = np.empty(width, np.int64), 0.0
    size = zero = 0 * width  # A literal 0 would compile each callee once more, for its own type.
    for j in range(width):
        is_member[j] = False
    _update_gradient(gram, xy, coefs, is_member, gradient)

    for step in range(len(alphas)):
        alpha, previous_alpha = alphas[step], alphas[max(step - 1, 0)]
        # The gradient is piecewise linear in alpha, so extrapolating it foresees most entrants.
        span = previous_alpha - alphas[max(step - 2, 0)]
        ahead = min((alpha - previous_alpha) / span, 1.0) if span != 0 else 0.0
        for j in range(width):
            latest = gradient[j]
            if ahead > 0:
                gradient[j] += ahead * (latest - earlier[j])
            earlier[j] = latest
        solved, done = False, zero  # `half` is L⁻¹ `right` up to row `done`
        rounds[step] = 0
        while rounds[step] < max_rounds and not stop[0]:
            noise = y_norm
            for j in range(width):
                noise += abs(coefs[j])
            noise *= GRADIENT_NOISE
            count = _choose_entrants(
                gradient, coefs, alpha, terms, is_member, noise, members, size, signs, violations
            )
            if count == 0 and solved:
                break
            rounds[step] += 1
            start = size
            if wasted > 1 + size / 24:
                start, done, wasted = zero, zero, 0.0
            before = size
            size = _admit(
                gram, factor, members, start, size + count, alpha, l2, factored, is_member
            )
            # At saturation every entrant depends on the members. With a tiny pivot the next step
            # runs along the null direction, and swaps the entrant for the first member to vanish.
            swapping = solved and size == before and count > 0 and start == before
            if swapping:
                size = _force(gram, factor, members, size, alpha, l2, factored, is_member)
            # The first round only has to find the members, so it skips the conjugate gradients.
            progress, rough, outdated = False, rounds[step] == 1, False

            while not stop[0]:
                n_pinned = 0
                for j in range(width):
                    if coefs[j] != 0 and not is_member[j]:
                        pinned[n_pinned] = j
                        n_pinned += 1
                outdated = False
                for i in range(size):
                    j = members[i]
                    drift = alpha * l2[j] - factored[j]
                    outdated |= drift != 0
                    guess = coefs[j]
                    if rough and step >= 2 and ahead > 0:
                        guess = path[step - 1, j] + ahead * (path[step - 1, j] - path[step - 2, j])
                    value = xy[j] - alpha * l1[j] * signs[j] - drift * guess
                    for k in range(n_pinned):
                        value -= gram[j, pinned[k]] * coefs[pinned[k]]
                    if i < done and value != right[i]:
                        done = i
                    right[i] = value
                for i in range(done, size):
                    half[i] = right[i]
                solve_forward(factor, half, done, size)
                done = size
                for i in range(size):
                    target[i] = half[i]
                solve_backward(factor, target, size)
                if outdated and not rough:
                    spent = _correct(
                        factor, members, size, alpha, l2, factored, coefs, target, noise, y_norm
                    )
                    wasted += abs(spent)
                    if spent < 0:
                        done, wasted = zero, 0.0
                        size = _admit(
                            gram, factor, members, done, size, alpha, l2, factored, is_member
                        )
                        continue

                reach = 1.0
                for i in range(size):
                    j = members[i]
                    end = _segment_end(target[i] > coefs[j], signs[j], lower[j], upper[j])
                    moves = target[i] != coefs[j]
                    violations[i] = (end - coefs[j]) / (target[i] - coefs[j]) if moves else np.inf
                    reach = min(reach, violations[i])
                progress |= reach > 0 and (reach < 1 or size > before)
                expelled = False
                for i in range(size - 1, -1, -1):
                    j = members[i]
                    if violations[i] > reach * (1 + 1e-13):
                        coefs[j] = (
                            target[i] if reach == 1 else coefs[j] + reach * (target[i] - coefs[j])
                        )
                        continue
                    coefs[j] = _segment_end(target[i] > coefs[j], signs[j], lower[j], upper[j])
                    is_member[j], expelled, done = False, True, min(done, i)
                    swapping &= i < size - 1
                    size = _expel(factor, members, i, size)
                if not expelled:
                    break
                if swapping:  # Its true pivot is sound now that a member has left.
                    swapping, done = False, min(done, size - 1)
                    size = _admit(
                        gram, factor, members, size - 1, size, alpha, l2, factored, is_member
                    )

            _update_gradient(gram, xy, coefs, is_member, gradient)
            for i in range(size):
                j = members[i]
                gradient[j] = alpha * (l1[j] * signs[j] + l2[j] * coefs[j])
            if solved and not progress and start == before:
                break  # What is left of the violations is rounding, or the factor is full.
            solved = not (rough and outdated)
        for j in range(width):
            path[step, j] = coefs[j]


@kernel(inner=True)
def _segment_end(rising: bool, sign: float, lower: float, upper: float) -> float:
    if rising:
        return min(upper, 0.0) if sign < 0 else upper
    return max(lower, 0.0) if sign > 0 else lower


@kernel(inner=True)
def _update_gradient(
    gram: Floats, xy: Floats, coefs: Floats, is_member: Mask, gradient: Floats
) -> None:
    """Compute the non-members' gradient from whichever rows of `gram` are fewer."""
    width, nonzero, outside = len(xy), 0, 0
    for j in range(width):
        gradient[j] = xy[j]
        nonzero += coefs[j] != 0
        outside += not is_member[j]
    for j in range(width):
        coef = coefs[j]
        if nonzero <= outside:
            if coef != 0:
                for k in range(width):
                    gradient[k] -= coef * gram[j, k]
        elif not is_member[j]:
            fitted = 0.0
            for k in range(width):
                fitted += gram[j, k] * coefs[k]
            gradient[j] -= fitted


@kernel(inner=True)
def _choose_entrants(
    gradient: Floats,
    coefs: Floats,
    alpha: float,
    terms: Terms,
    is_member: Mask,
    noise: float,
    members: Ints,
    size: int,
    signs: Floats,
    worst: Floats,
) -> int:
    """Put the worst violators after the members, worst first, and count them.

    Their number is capped, since the wrong ones among them cost a solve each.
    """
    l1, l2, lower, upper = terms
    limit, count = 16 + size // 2, 0
    for j in range(len(coefs)):
        limit += coefs[j] != 0 and not is_member[j]
    limit = min(limit, len(members) - size)
    for j in range(len(coefs)):
        coef = coefs[j]
        if is_member[j] or (coef == 0 and abs(gradient[j]) <= alpha * l1[j] + noise):
            continue
        sign = np.copysign(1.0, coef if coef != 0 else gradient[j])
        pull = gradient[j] - alpha * (l2[j] * coef + l1[j] * sign)
        if abs(pull) <= noise or coef == (upper[j] if pull > 0 else lower[j]):
            continue
        # A warm start's free coefficients come before any newcomer.
        violation = np.inf if coef != 0 and lower[j] < coef < upper[j] else abs(pull)
        place = count
        while place > 0 and worst[place - 1] < violation:
            if place < limit:
                worst[place], members[size + place] = worst[place - 1], members[size + place - 1]
            place -= 1
        if place < limit:
            worst[place], members[size + place] = violation, j
            signs[j] = sign if l1[j] > 0 else 0.0
            count = min(count + 1, limit)
    return count


@kernel(inner=True)
def _admit(
    gram: Floats,
    factor: Floats,
    members: Ints,
    start: int,
    stop: int,
    alpha: float,
    l2: Floats,
    factored: Floats,
    is_member: Mask,
) -> int:
    """Factor `members[start:stop]`, leave out the dependent ones, and return the new size."""
    for i in range(start, stop):
        j = members[i]
        for k in range(i + 1):
            factor[i, k] = gram[j, np.uint64(members[k])]
        factored[j] = alpha * l2[j]
        factor[i, i] += factored[j]
    extend(factor, start, stop, _DEPENDENT)
    size = stop
    for i in range(stop - 1, start - 1, -1):
        is_member[members[i]] = factor[i, i] < np.inf
        if not is_member[members[i]]:
            size = _expel(factor, members, i, size)
    return size


@kernel(inner=True)
def _force(
    gram: Floats,
    factor: Floats,
    members: Ints,
    size: int,
    alpha: float,
    l2: Floats,
    factored: Floats,
    is_member: Mask,
) -> int:
    """Admit the entrant that `_admit` just left in the row after the members."""
    j = members[size]
    pivot = gram[j, j] + factored[j]
    for k in range(size):
        pivot -= factor[size, k] ** 2
    factor[size, size] = np.sqrt(max(pivot, _SMALLEST_PIVOT))
    is_member[j] = True
    return size + 1


@kernel(inner=True)
def _expel(factor: Floats, members: Ints, index: int, size: int) -> int:
    delete(factor, index, size)
    for i in range(index, size - 1):
        members[i] = members[i + 1]
    return size - 1


@kernel(inner=True)
def _correct(
    factor: Floats,
    members: Ints,
    size: int,
    alpha: float,
    l2: Floats,
    factored: Floats,
    coefs: Floats,
    target: Floats,
    noise: float,
    y_norm: float,
) -> int:
    """Correct `target` for an outdated diagonal; return the steps taken, negated on failure.

    The matrix is LL' + diag(drift). Carrying LL' times the search direction along means that
    conjugate gradients need no product with the Gram matrix.
    """
    drift, residual, search = np.empty(size), np.empty(size), np.empty(size)
    image, direction, allowed = np.empty(size), np.empty(size), np.empty(size)
    for i in range(size):
        j = members[i]
        drift[i] = alpha * l2[j] - factored[j]
        residual[i] = drift[i] * (coefs[j] - target[i])
        image[i] = direction[i] = 0.0
        # A residual adds its square over the ridge term to the duality gap.
        allowed[i] = max(y_norm * min(1e-7 * np.sqrt(alpha * l2[j]), 1e-10), noise / 2)
    energy = np.inf
    for steps in range(4 + size // 16):
        largest = 0.0
        for i in range(size):
            search[i] = residual[i]
            largest = max(largest, abs(residual[i]) - allowed[i])
        if largest <= 0:
            return steps
        solve_forward(factor, search, size - size, size)
        solve_backward(factor, search, size)
        previous, energy, curvature = energy, 0.0, 0.0
        for i in range(size):
            energy += residual[i] * search[i]
        for i in range(size):
            direction[i] = search[i] + energy / previous * direction[i]
            image[i] = residual[i] + energy / previous * image[i]
            curvature += direction[i] * (image[i] + drift[i] * direction[i])
        if not curvature > 0:
            break
        for i in range(size):
            target[i] += energy / curvature * direction[i]
            residual[i] -= energy / curvature * (image[i] + drift[i] * direction[i])
    return -1
