"""`shrinkage compile` leaves no kernel for a later run to compile."""

import importlib
import pkgutil

import joblib

from shrinkage import kernels
from shrinkage.cli import main
from shrinkage.kernels.compiler import Kernel
from shrinkage.kernels.lanes import LANES
from shrinkage.kernels.sources.cross_products import add_strip_products


def with_callees(kernel):
    source = kernel.__wrapped__
    own = [source.__globals__.get(name) for name in source.__code__.co_names]
    return {kernel}.union(*(with_callees(value) for value in own if isinstance(value, Kernel)))


def test_the_command_reaches_every_kernel(monkeypatch, capsys):
    called, call = set(), Kernel.__call__
    monkeypatch.setattr(
        Kernel, "__call__", lambda own, *given: called.add(own) or call(own, *given)
    )
    monkeypatch.setattr(joblib, "cpu_count", lambda: 1)
    assert main(["compile"]) == 0
    assert capsys.readouterr().err.count("Notice") == 1
    every = {
        value
        for module in pkgutil.walk_packages(kernels.__path__, "shrinkage.kernels.")
        for value in vars(importlib.import_module(module.name)).values()
        if isinstance(value, Kernel)
    }
    assert called
    unused = set() if LANES == 8 else with_callees(add_strip_products)  # BLAS takes its place.
    assert every.difference(*map(with_callees, called)) == unused
