"""The processor that kernels are compiled for, found without the cost of importing Numba."""

import os
from contextlib import suppress

from llvmlite import binding

_NAME = os.environ.get("NUMBA_CPU_NAME") or binding.get_host_cpu_name()


def _features() -> str:
    """Numba's settings come first, and then the host's own features."""
    if "NUMBA_CPU_FEATURES" in os.environ:
        return os.environ["NUMBA_CPU_FEATURES"]
    if _NAME.lower() != "generic" and os.environ.get("NUMBA_ENABLE_AVX") != "0":
        with suppress(RuntimeError):  # LLVM cannot read them on every system.
            return binding.get_host_cpu_features().flatten()
    return ""


PROCESSOR = f"{_NAME} {_features()}"
#: How many float64 there are in a register. Twice as many float32 fit.
LANES = 8 if "+avx512f" in PROCESSOR else 4
