"""Time shrinkage beside its peers, and print each time, result quality and ratio."""

import argparse
import fnmatch
import importlib
import os
import pkgutil
import tracemalloc
import warnings

from benchmarks import jobs
from benchmarks.harness import JOBS, Unavailable, best_time


def run(job, options):
    """Print the job's times, and return its ratio if it has a peer."""
    race = job.prepare()
    race.ours()  # Compiles the kernels, or loads them.
    ours = best_time(race.ours)
    lines = [f"    {'shrinkage':16}{ours.seconds:10.4f} s  {race.quality(ours.result)}"]
    if options.memory:
        tracemalloc.start()
        race.ours()
        lines[0] += f"  peak {tracemalloc.get_traced_memory()[1] / 1e6:.1f} MB"
        tracemalloc.stop()
    fastest = {}
    for name, call in race.peers.items():
        if any(fnmatch.fnmatch(name, pattern) for pattern in options.skip):
            continue
        try:
            with warnings.catch_warnings(action="ignore"):
                peer = best_time(call)
        except (Unavailable, ImportError) as reason:
            lines.append(f"    {name:16}   not run: {reason}")
            continue
        if not name.startswith("("):  # A name in brackets is shown for scale, and is no rival.
            fastest[name] = peer.seconds
        lines.append(f"    {name:16}{peer.seconds:10.4f} s  {race.quality(peer.result)}")
    ratio = min(fastest.values()) / ours.seconds if fastest else None
    verdict = f"{ratio:.2f}x the fastest peer, " if ratio else ""
    print(f"{job.name}: {verdict}target {job.target}", *lines, sep="\n", flush=True)
    return ratio


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="jobs to run, such as 'path/*'")
    parser.add_argument("--skip", nargs="*", default=[], help="peers to leave out; '*' for all")
    parser.add_argument("--memory", action="store_true", help="also report our peak allocation")
    parser.add_argument("--list", action="store_true", help="only name the jobs")
    options = parser.parse_args()
    os.environ["SHRINKAGE_ALWAYS_COMPILE"] = "1"  # Times are those of compiled kernels.
    for module in pkgutil.iter_modules(jobs.__path__):
        importlib.import_module(f"{jobs.__name__}.{module.name}")
    ratios = {}
    for job in JOBS:
        if not any(fnmatch.fnmatch(job.name, pattern) for pattern in options.patterns):
            continue
        try:
            ratios[job.name] = print(job.name) if options.list else run(job, options)
        except Unavailable as reason:
            print(f"{job.name}: not run: {reason}")
    for ratio, name in sorted((ratio, name) for name, ratio in ratios.items() if ratio):
        if ratio < 1:
            print(f"slower than a peer: {ratio:.2f}x {name}")


if __name__ == "__main__":
    main()
