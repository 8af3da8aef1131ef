"""What kind of thing the target is: a number, a class, a count or an amount."""

from dataclasses import replace

import numpy as np

from shrinkage.errors import InputError
from shrinkage.tables.header import listed
from shrinkage.tables.meaning import Judge
from shrinkage.tables.options import CLASS_FAMILIES, MAX_CLASSES, Options
from shrinkage.tables.schema import Factor, Number, Schema, as_numbers


def target_schema(judge: Judge) -> Schema:
    """A schema without predictors: the target, its family, and its exposure and offset."""
    options, name = judge.options, str(judge.options.target)
    classes, family = None, options.family
    if judge.target_is_words() or family == "multinomial":
        classes = _checked_classes(judge.target_levels(), options)
        target = Number(name, "point", 0.0, len(classes.keys) - 1.0)
    else:
        target = judge.target()
        if family == "binomial" and not 0 <= target.low <= target.high <= 1:
            classes = _checked_classes(judge.target_levels(), options)
            target = Number(name, "point", 0.0, 1.0)
    if classes is not None:
        family = "binomial" if len(classes.keys) == 2 else "multinomial"
    elif family is None and options.power is not None:
        family = "tweedie"
    elif family is None and options.exposure is not None and not options.log_target:
        family = "poisson"
    elif family is None:
        family = "binomial" if target.binary and target.low == 0 else "gaussian"
    schema = Schema(
        target,
        (),
        log_target=bool(options.log_target),
        family_name=family,
        power=options.power,
        classes=classes,
        exposure=judge.role("exposure"),
        offset=judge.role("offset"),
    )
    _check_options(schema)
    if family != "gaussian":
        schema.family.check(np.array([target.low, target.high]), f"The target {name!r}")
    return schema


def _checked_classes(classes: Factor, options: Options) -> Factor:
    """Numbers go in their own order, and words in the alphabet's."""
    name, count, family = repr(classes.name), len(classes.keys), options.family
    shown = listed(list(classes.levels), 4)
    if family not in (None, *CLASS_FAMILIES):
        raise InputError(
            f"The target {name} holds {shown}, but the {family} family needs numbers. Leave out "
            "--family to predict them as classes."
        )
    if count > MAX_CLASSES:
        raise InputError(
            f"The target {name} has over {MAX_CLASSES} different values, such as {shown}, which "
            "are too many for classes. Check --target, or merge the rare values."
        )
    if count < 2:
        raise InputError(
            f"The target {name} is {shown} in every row, so there is nothing to tell apart. Add "
            "rows of another class."
        )
    if count > 2 and family == "binomial":
        raise InputError(
            f"The target {name} has {count} values ({shown}), but the binomial family needs two, "
            "or shares between 0 and 1. Pass --family multinomial."
        )
    if (numbers := as_numbers(classes.keys)) is None:
        return classes
    order = np.argsort(numbers).tolist()
    keys, levels = (tuple(own[k] for k in order) for own in (classes.keys, classes.levels))
    return replace(
        classes, keys=keys, levels=levels, counts=tuple(classes.counts[k] for k in order)
    )


def _check_options(schema: Schema) -> None:
    name, family = schema.family_name, schema.family
    if schema.log_target and name != "gaussian":
        raise InputError(
            f"--log-target is for a plain number, but {schema.target.name!r} is fitted by the "
            f"{name} family. Leave it out."
        )
    if schema.exposure and family.link_name != "log" and not schema.log_target:
        raise InputError(
            f"--exposure scales a count or an amount, but the family is {name}. Pass --family "
            "poisson, gamma or tweedie, or use --weights."
        )
    if schema.exposure and schema.exposure.low <= 0:
        raise InputError(
            f"The --exposure column {schema.exposure.name!r} goes down to {schema.exposure.low:g}, "
            "but an exposure must be positive. Delete the rows that had none."
        )
    if schema.offset and name == "multinomial":
        raise InputError("--offset does not apply to more than two classes. Leave it out.")
