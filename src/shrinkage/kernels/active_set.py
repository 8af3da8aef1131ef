"""The exact elastic net over a Gram matrix, by an active-set method.

Each coefficient's penalty is smooth between its breakpoints: zero and its two bounds. The members
of the active set lie inside such a segment, and the other coefficients stay where they are. A round

1. admits the columns that violate optimality, as one block of the Cholesky factor;
2. moves the members towards the minimum for their segments, and expels any that reaches a
   breakpoint on the way, until the minimum itself is reached.

The objective falls in every round, and correlation does not slow the method. The first round at
each alpha works from extrapolations, and only has to find most of the members.
"""

import numpy as np

from shrinkage.arrays import Floats, Ints, Mask
from shrinkage.kernels.compiler import kernel
from shrinkage.kernels.linalg.cholesky import solve_backward, solve_forward
from shrinkage.kernels.members import Members, admit, correct, expel, force, sort_by_size
from shrinkage.kernels.optimality import ColumnPenalties, gradient_noise


@kernel()
def solve_path(
    gram: Floats,
    xy: Floats,
    y_norm: float,
    penalties: ColumnPenalties,
    alphas: Floats,
    coefs: Floats,
    members: Members,
    size: int,
    wasted: float,
    path: Floats,
    rounds: Ints,
    max_rounds: int,
    stop: Mask,
) -> tuple[int, float]:
    """Fill `path` and `rounds` for each alpha, starting from the feasible point `coefs`.

    `gram` may be larger than `xy`; its leading corner is used. `members` starts with `size` of
    the free coefficients, and `members.order` caps their number. `wasted` is what a fresh factor
    would have saved so far, in pairs of triangular solves. Both are returned as they end.
    """
    width, capacity, l2 = len(xy), len(members.order), penalties.l2
    gradient, earlier, guess = np.empty(width), np.empty(width), np.empty(width)
    target = np.empty(capacity)
    zero = 0 * width  # A literal 0 would compile each callee once more, for its own type.
    _update_gradient(gram, xy, penalties, alphas[0], coefs, members, gradient)

    for step in range(len(alphas)):
        alpha, old, older = alphas[step], max(step - 1, 0), max(step - 2, 0)
        span = alphas[old] - alphas[older]
        ahead = min((alpha - alphas[old]) / span, 1.0) if span != 0 else 0.0
        for j in range(width):
            latest, guess[j] = gradient[j], coefs[j]
            if ahead > 0:
                gradient[j] += ahead * (latest - earlier[j])
                guess[j] += ahead * (coefs[j] - path[older, j])
            elif size > 0 and coefs[j] == 0:
                gradient[j] = 0.0  # An old gradient would admit far too many. Solve first.
            earlier[j] = latest
        for i in range(size - 1, -1, -1):
            j = members.order[i]
            if guess[j] * members.signs[j] < 0 and penalties.lower[j] <= 0 <= penalties.upper[j]:
                wasted += 2 * (1 - i / size)
                coefs[j], gradient[j], size = 0.0, 0.0, expel(members, i, size)

        solved = False
        rounds[step] = 0
        while rounds[step] < max_rounds and not stop[0]:
            noise = gradient_noise(coefs, y_norm)
            opening = size == 0 or step + rounds[step] == 0
            count = _choose_entrants(
                gradient, coefs, alpha, penalties, noise, members, size, opening, target
            )
            if count == 0 and solved:
                break
            rounds[step] += 1
            start = before = size
            if wasted > 1 + size / 24:
                start, wasted = zero, 0.0
                sort_by_size(members, size, coefs)
            size = admit(members, gram, start, size + count, alpha, l2)
            # At saturation every entrant depends on the members. With a tiny pivot the next step
            # runs along the null direction, and swaps the entrant for the first member to vanish.
            swapping = solved and start == before == size
            if swapping:
                size = force(
                    members, gram, size, alpha * penalties.l1[members.order[size]] > 100 * noise
                )
            rough, progress, outdated = rounds[step] == 1, False, False

            while not stop[0]:
                near = guess if rough else coefs
                outdated = _half_solve(
                    gram, xy, penalties, alpha, coefs, near, members, size, target
                )
                if not swapping and (rough or not outdated):
                    was, size = size, _expel_false_entrants(coefs, members, size, target)
                    if size < was:
                        continue
                solve_backward(members.factor, target, size)
                if outdated and not rough:
                    spent = correct(members, size, alpha, l2, coefs, target, y_norm, noise)
                    wasted += max(spent - 1, 0)
                    if spent < 0:
                        wasted, size = 0.0, admit(members, gram, zero, size, alpha, l2)
                        continue
                entrant, was = members.order[size - 1] if swapping else 0, size
                reach, size = _advance(penalties, coefs, members, size, target)
                progress |= reach > 0 and (reach < 1 or was > before)
                if size == was:
                    break
                if swapping and members.contains[entrant]:  # Its true pivot is sound now.
                    size = admit(members, gram, size - 1, size, alpha, l2)
                swapping = False

            _update_gradient(gram, xy, penalties, alpha, coefs, members, gradient)
            if solved and not progress and start == before:
                break  # What is left of the violations is rounding, or the factor is full.
            solved = not (rough and outdated)
        for j in range(width):
            path[step, j] = coefs[j]
    return size, wasted


@kernel(inner=True, allocates=False)
def _half_solve(
    gram: Floats,
    xy: Floats,
    penalties: ColumnPenalties,
    alpha: float,
    coefs: Floats,
    near: Floats,
    members: Members,
    size: int,
    target: Floats,
) -> bool:
    """Fill `target` with L⁻¹ of the right-hand side; return whether the factor is outdated.

    What the factor lacks of the ridge term is taken at the coefficients `near`.
    """
    right, fixed, slope = members.right, members.halves[0], members.halves[1]
    changed = unknown = size
    pinned, n_pinned, outdated = members.pinned, 0, False
    for j in range(len(xy)):
        if coefs[j] != 0 and not members.contains[j]:
            pinned[n_pinned] = j
            n_pinned += 1
    for i in range(size):
        j = members.order[i]
        drift = alpha * penalties.l2[j] - members.ridges[j]
        outdated |= drift != 0
        value = xy[j] - drift * near[j]
        for k in range(n_pinned):
            value -= gram[j, pinned[k]] * coefs[pinned[k]]
        changed = min(changed, i if value != right[i] else size)
        unknown = min(unknown, i if np.isnan(right[i]) else size)
        right[i] = value
        if i >= changed:
            fixed[i] = value
        if i >= unknown:
            slope[i] = penalties.l1[j] * members.signs[j]
    solve_forward(members.factor, fixed, changed, size)
    solve_forward(members.factor, slope, unknown, size)
    for i in range(size):
        target[i] = fixed[i] - alpha * slope[i]
    return outdated


@kernel(inner=True, allocates=False)
def _expel_false_entrants(coefs: Floats, members: Members, size: int, half: Floats) -> int:
    """Expel the entrants that would move against their signs, and return the new size.

    They come last, so the corner of the factor tells that without a whole backward solve.
    """
    first = size
    while first > 0 and coefs[members.order[first - 1]] == 0:
        first -= 1
    moves = members.scratch[0]
    for i in range(first, size):
        moves[i - first] = half[i]
    for i in range(size - 1, first - 1, -1):
        move = moves[i - first] = moves[i - first] / members.factor[i, i]
        for k in range(np.uint64(i - first)):
            moves[k] -= move * members.factor[i, np.uint64(first) + k]
    for i in range(size - 1, first - 1, -1):
        if moves[i - first] * members.signs[members.order[i]] < 0:
            size = expel(members, i, size)
    return size


@kernel(inner=True, allocates=False)
def _advance(
    penalties: ColumnPenalties, coefs: Floats, members: Members, size: int, target: Floats
) -> tuple[float, int]:
    """Move towards `target` until a member reaches its segment's end, and expel those that have.

    Returns the share of the way gone, and the new size.
    """
    ends, shares, reach = members.scratch[0], members.scratch[1], 1.0
    for i in range(size):
        j = members.order[i]
        sign, change = members.signs[j], target[i] - coefs[j]
        if change > 0:
            ends[i] = min(penalties.upper[j], 0.0) if sign < 0 else penalties.upper[j]
        else:
            ends[i] = max(penalties.lower[j], 0.0) if sign > 0 else penalties.lower[j]
        shares[i] = (ends[i] - coefs[j]) / change if change != 0 else np.inf
        reach = min(reach, shares[i])
    for i in range(size - 1, -1, -1):
        j = members.order[i]
        if shares[i] <= reach * (1 + 1e-13):
            coefs[j], size = ends[i], expel(members, i, size)
        else:
            coefs[j] = target[i] if reach == 1 else coefs[j] + reach * (target[i] - coefs[j])
    return reach, size


@kernel(inner=True, allocates=False)
def _update_gradient(
    gram: Floats,
    xy: Floats,
    penalties: ColumnPenalties,
    alpha: float,
    coefs: Floats,
    members: Members,
    gradient: Floats,
) -> None:
    """The members' gradient is known, and the others' must be computed."""
    _gradient_outside(gram, xy, coefs, members.contains, gradient)
    for j in range(len(xy)):
        if members.contains[j]:
            gradient[j] = alpha * (penalties.l1[j] * members.signs[j] + penalties.l2[j] * coefs[j])


def _whole_gradient(gram: Floats, xy: Floats, coefs: Floats, _: Mask, gradient: Floats) -> None:
    used = np.flatnonzero(coefs)
    gradient[:] = xy - coefs[used] @ gram[used, : len(xy)]


@kernel(inner=True, allocates=False, python=_whole_gradient)
def _gradient_outside(
    gram: Floats, xy: Floats, coefs: Floats, inside: Mask, gradient: Floats
) -> None:
    """The gradient of the columns that are not `inside`, from whichever rows of G are fewer."""
    width, nonzero, outside = len(xy), 0, 0
    for j in range(width):
        gradient[j] = xy[j]
        nonzero += coefs[j] != 0
        outside += not inside[j]
    for j in range(width):
        coef = coefs[j]
        if nonzero <= outside:
            if coef != 0:
                for k in range(width):
                    gradient[k] -= coef * gram[j, k]
        elif not inside[j]:
            fitted = 0.0
            for k in range(width):
                fitted += gram[j, k] * coefs[k]
            gradient[j] -= fitted


@kernel(inner=True, allocates=False)
def _choose_entrants(
    gradient: Floats,
    coefs: Floats,
    alpha: float,
    penalties: ColumnPenalties,
    noise: float,
    members: Members,
    size: int,
    opening: bool,
    worst: Floats,
) -> int:
    """Put the worst violators after the members, worst first, and count them.

    Their number is capped, since the wrong ones among them cost a solve each.
    """
    l1, l2, lower, upper = penalties
    order, limit, count = members.order, 16 + size // 2, 0
    for j in range(len(coefs)):
        limit += coefs[j] != 0 and not members.contains[j]
    limit = min(limit, len(order) - size)
    for j in range(len(coefs)):
        coef = coefs[j]
        if members.contains[j] or (coef == 0 and abs(gradient[j]) <= alpha * l1[j] + noise):
            continue
        sign = np.copysign(1.0, coef if coef != 0 else gradient[j])
        excess = gradient[j] - alpha * (l2[j] * coef + l1[j] * sign)
        # A warm start's free coefficients all join, before any newcomer.
        is_free = coef != 0 and lower[j] < coef < upper[j]
        settled = abs(excess) <= noise and not (is_free and opening)
        if settled or coef == (upper[j] if excess > 0 else lower[j]):
            continue
        violation = 1e150 * abs(coef) if is_free else abs(excess)
        place = count
        while place > 0 and worst[place - 1] < violation:
            if place < limit:
                worst[place], order[size + place] = worst[place - 1], order[size + place - 1]
            place -= 1
        if place < limit:
            worst[place], order[size + place] = violation, j
            members.signs[j] = sign if l1[j] > 0 else 0.0
            count = min(count + 1, limit)
    return count
