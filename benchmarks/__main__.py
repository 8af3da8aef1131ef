"""Time shrinkage beside its peers, and print each time, result quality and ratio."""

import argparse
import importlib
import os
import pkgutil
import tracemalloc
import warnings
from fnmatch import fnmatch

from benchmarks import jobs, pages
from benchmarks.harness import JOBS, Unavailable, best_time
from benchmarks.results import Result, record


def run(job, options, warm):
    """Print the job's times. Return its result, or None if it has rivals and none of them ran."""
    race = job.prepare()
    race.ours()  # Compiles the kernels, or loads them.
    ours = best_time(race.ours)
    notes = [race.quality(ours.result)]
    if options.memory:
        tracemalloc.start()
        race.ours()
        notes.append(f"peak {tracemalloc.get_traced_memory()[1] / 1e6:.1f} MB")
        tracemalloc.stop()
    lines = [f"    {'shrinkage':16}{ours.seconds:10.4f} s  {'  '.join(notes)}"]
    peers = {}
    for name, call in race.peers.items():
        if any(fnmatch(name, pattern) for pattern in options.skip):
            continue
        try:
            with warnings.catch_warnings(action="ignore"):
                # A peer's very first call may import or compile it.
                peer = best_time(call, at_least=1 if name in warm else 2)
                warm.add(name)
        except (Unavailable, ImportError) as reason:
            lines.append(f"    {name:16}   not run: {reason}")
            continue
        peers[name] = peer.seconds, race.quality(peer.result)
        lines.append(f"    {name:16}{peer.seconds:10.4f} s  {peers[name][1]}")
    result = result_of(job.name, ours.seconds, notes, race.peers, peers)
    verdict = f"{result.ratio}x the fastest peer, " if result and result.ratio else ""
    print(f"{job.name}: {verdict}target {job.target}", *lines, sep="\n", flush=True)
    return result


def result_of(job, seconds, notes, entered, peers):
    """`peers` has the seconds and quality of those of `entered` that ran."""
    # A name in brackets is shown for scale, and is no rival.
    rivals = [name for name in entered if not name.startswith("(")]
    fastest = min(peers.keys() & rivals, key=peers.get, default="")
    if rivals and not fastest:
        return None
    notes = list(notes)
    for name, (time, quality) in peers.items():
        if name not in rivals:
            notes.append(f"{name.strip('()')}: {time:.2g} s {quality}".strip())
        elif name == fastest and quality:
            notes.append(f"the peer's: {quality}")
    notes += [f"{name} not run" for name in rivals if name not in peers]
    ratio = f"{peers[fastest][0] / seconds:.3g}" if fastest else ""
    return Result(job, f"{seconds:.3g}", fastest, ratio, "; ".join(filter(None, notes)))


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="jobs to run, such as 'group/*'")
    parser.add_argument("--skip", nargs="*", default=[], help="peers to leave out; '*' for all")
    parser.add_argument("--memory", action="store_true", help="also report our peak allocation")
    parser.add_argument("--list", action="store_true", help="only name the jobs")
    parser.add_argument("--record", action="store_true", help="put the results in the manual")
    options = parser.parse_args()
    os.environ["SHRINKAGE_ALWAYS_COMPILE"] = "1"  # Times are those of compiled kernels.
    for module in pkgutil.iter_modules(jobs.__path__):
        importlib.import_module(f"{jobs.__name__}.{module.name}")
    chosen = [job for job in JOBS if any(fnmatch(job.name, wanted) for wanted in options.patterns)]
    if options.list:
        print(*(job.name for job in chosen), sep="\n")
        return
    results, warm = [], set()
    for job in chosen:
        try:
            result = run(job, options, warm)
        except Unavailable as reason:
            print(f"{job.name}: not run: {reason}")
            continue
        if result:
            results.append(result)
            if options.record:  # Job by job, so that a run can be cut short.
                record([result])
    for result in sorted(results, key=lambda result: result.ratios):
        if result.ratios and result.ratios[0] < 1:
            print(f"slower than a peer: {result.ratio}x {result.job}")
    if options.record:
        record([], options.patterns if len(results) == len(chosen) else ())
        pages.write()


if __name__ == "__main__":
    main()
