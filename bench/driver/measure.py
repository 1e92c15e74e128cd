"""Runs a plan, and keeps every run's figures."""
import sys
import time
from collections import defaultdict
from dataclasses import dataclass
from statistics import median

from . import rows

# Only the best peer counts, and the slowest take most of the time. So, the headline rows aside, later runs of a heat
# race just this many set-ups of each kind, tuned or not: those that lead so far.
FINALISTS = 2
FAR = 1.8  # a cache line takes at least this many times as long between far cores as between near ones
LEAST_TURNS = 5  # to judge a placement by


@dataclass
class Turn:
    probes: list  # nanoseconds for a cache line to cross, before the turn and after it
    times: list  # nanoseconds for an operation, by side


class Results:
    def __init__(self, setups):
        self.setups = setups
        self.heats = defaultdict(list)  # (heat, set-up's name): for each run, its turns
        self.figures = defaultdict(list)  # (probe, key, library's name): a value for each run
        self.crossings = []  # the probe of each run, sorted
        self.versions = {}
        self.failures = 0

    def add(self, heat, setup, turns):
        self.heats[heat, setup.name].append(turns)
        self.crossings += [median(turn.probes[0] for turn in turns)] * (heat.ranks == 2)
        self.crossings.sort()

    def placement(self, turn):
        """None if the cores moved during the turn. Cores that never move count as near."""
        nearest = self.crossings[len(self.crossings) // 20] if self.crossings else 0
        before, after = (probe > FAR * nearest for probe in turn.probes)
        return None if before != after else "far" if before else "near"

    def placed(self, heat, setup):
        """The turns of all runs, by placement. Too few to tell apart make one placement with no name."""
        turns = [turn for run in self.heats[heat, setup.name] for turn in run]
        groups = {name: [turn for turn in turns if self.placement(turn) == name] for name in ("near", "far")}
        return {name: group for name, group in groups.items() if len(group) >= LEAST_TURNS} or {"": turns}

    def time(self, heat, setup, side, placement):
        return median(turn.times[side] for turn in self.placed(heat, setup)[placement])

    def ratios(self, heat, setup, side=1):
        return {name: median(turn.times[0] / turn.times[side] for turn in turns)
                for name, turns in self.placed(heat, setup).items()}

    def ratio(self, heat, setup, side=1):
        """The speed-up in the worse placement."""
        return min(self.ratios(heat, setup, side).values())

    def ceiling(self, heat, setup, placement):
        """The speed-up of the bare loop's best way, or None if it has not run."""
        return max((self.ratios(heat, setup, side)[placement] for side, name in enumerate(heat.sides)
                    if name.startswith("bare")), default=None)

    def worse(self, heat, setup):
        ratios = self.ratios(heat, setup)
        return min(ratios, key=ratios.get)

    def raced(self, heat):
        return [setup for setup in self.setups if self.heats.get((heat, setup.name))]

    def best(self, heat, tuned):
        """The set-up that libcomm gains least on. Tuning is optional, so the best tuned one may be untuned."""
        field = [setup for setup in self.raced(heat) if tuned or not setup.tuned]
        if tuned and not any(setup.tuned for setup in field):
            return None
        return min(field, key=lambda setup: self.ratio(heat, setup), default=None)

    def figure(self, probe, key, library="libcomm"):
        values = self.figures.get((probe, key, library))
        return median(values) if values else None

    def fail(self, what, complaint):
        self.failures += 1
        print(f"race: {what} failed: {complaint}", file=sys.stderr)


def due(results, heat, setup):
    """Whether this heat is to be raced in this set-up's next run."""
    if "mpi" not in heat.sides:
        return setup is results.setups[0]
    if heat.ranks > 2 and setup.tuned and not all(other.tuned for other in results.setups):
        return False  # the tuning concerns large messages only
    if heat.sides[1] == "mpi" or heat.is_headline() or setup not in results.raced(heat):
        return True
    kind = [other for other in results.raced(heat) if other.tuned == setup.tuned]
    return setup in sorted(kind, key=lambda other: results.ratio(heat, other))[:FINALISTS]


def race(programs, results, setup, heats, turns):
    by_argument = {heat.argument(): heat for heat in heats}
    lines, complaint = programs.turns(setup, heats[0].ranks, [turns, *by_argument])
    taken = defaultdict(list)
    for kind, _, rest in (line.partition(" ") for line in lines):
        if kind == "version":
            results.versions[setup.mpi.name] = " ".join(rest.split())
        elif kind == "turn":
            argument, *numbers = rest.split()
            numbers = [float(number) for number in numbers]
            taken[argument].append(Turn(numbers[:2], numbers[2:]))
    for argument, run in taken.items():
        results.add(by_argument.pop(argument), setup, run)
    if complaint or by_argument:
        results.fail(f"{next(iter(by_argument), 'finalize')} beside {setup.name}", complaint)


def probe(programs, results, setup, job):
    library = setup.name if setup else "libcomm"
    start = time.monotonic()
    lines, complaint = programs.probe(setup, job.ranks, [job.name, job.number])
    printed = defaultdict(list, wall=[time.monotonic() - start])
    for _, key, value in (line.split() for line in lines if line.startswith("result ")):
        printed[key].append(float(value))
    if job.name == "kill":  # the job is meant to fail
        complaint = None if len(printed["ms"]) == job.ranks - 1 else complaint or "a survivor was silent"
    if complaint:
        results.fail(f"{job.name} on {library}", complaint)
        return
    for key, values in printed.items():
        results.figures[job, key, library].append(rows.WORST.get((job.name, key), max)(values))


def measure(programs, plan, setups, runs, turns):
    results = Results(setups)
    start = time.monotonic()
    for run in range(runs):
        work = [(setup, [heat for heat in plan.heats() if due(results, heat, setup)]) for setup in setups]
        for setup, heats in work:
            for ranks in sorted({heat.ranks for heat in heats}):
                race(programs, results, setup, [heat for heat in heats if heat.ranks == ranks], turns)
        for job in plan.probes():
            probe(programs, results, None, job)
            # Only launch time is judged against the peers. Their other figures are for show, and slow to get.
            if job.peers and (run == 0 or job.name == "launch"):
                for setup in (setup for setup in setups if not setup.tuned):
                    probe(programs, results, setup, job)
        if time.monotonic() - start > 10:
            print(f"race: run {run + 1} of {runs} done at {time.monotonic() - start:.0f} s", file=sys.stderr)
    return results
