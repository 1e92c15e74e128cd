"""Judges results against their targets, as tables and as CSV."""
import csv
from collections import Counter
from statistics import geometric_mean, median

from . import rows


def time_text(nanoseconds):
    for unit, name in ((1, "ns"), (1e3, "us"), (1e6, "ms")):
        if nanoseconds < 999 * unit:
            return f"{nanoseconds / unit:.3g} {name}"
    return f"{nanoseconds / 1e9:.2f} s"


def print_table(title, header, lines):
    if not lines:
        return
    table = [header, *lines]
    used = [column for column in range(len(header)) if any(line[column] for line in lines)]
    widths = {column: max(len(line[column]) for line in table) for column in used}
    print(f"\n{title}")
    for line in table:
        print("  " + "  ".join(line[column].ljust(widths[column]) for column in used).rstrip())


class Report:
    def __init__(self, results):
        self.results = results
        self.verdicts = {}  # by what was judged, so that a row in two tables counts once

    def judge(self, what, met):
        if met is None:
            return "not judged"
        self.verdicts[what] = met
        return "met" if met else "MISSED"

    def judge_ratio(self, what, ratio, target):
        close = " (within noise)" if target * (1 - rows.NOISE) <= ratio < target else ""
        return [f"{ratio:.2f}", f"{target:.2f}", self.judge(what, ratio >= target) + close]

    def times(self, heat, setup):
        return [time_text(self.results.time(heat, setup, side, self.results.worse(heat, setup))) for side in (0, 1)]

    def against_best(self, heat, tuned):
        """Cells for the peer, then for the worse placement both times and the bare loop's speed-up, then libcomm's
        speed-up in each placement, and the verdict."""
        setup = self.results.best(heat, tuned)
        if not setup:
            return [""] * 9
        bare = self.results.ceiling(heat, setup, self.results.worse(heat, setup))
        ratios = self.results.ratios(heat, setup)
        apart = [f"{ratios[name]:.2f}" if name in ratios else "" for name in ("near", "far")]
        verdict = self.judge_ratio((heat, tuned), self.results.ratio(heat, setup), heat.targets()[tuned])
        return [setup.name, *self.times(heat, setup), f"{bare:.2f}" if bare else "", *apart, *verdict]

    def versus(self, name, title, heats):
        lines = [[*heat.label(), *self.against_best(heat, False), *self.against_best(heat, True)] for heat in heats]
        if name == "collectives":
            others = [heat for heat in heats if not heat.is_headline()]
            lines.append(["geometric mean", "", *self.mean(others, False), *self.mean(others, True)])
        columns = ["MPI", "libcomm", "bare", "near", "far", "speed-up", "target", ""]
        print_table(title, ["case", "size", "best default", *columns, "best tuned", *columns], lines)

    def mean(self, heats, tuned):
        ratios = [self.results.ratio(heat, setup) for heat in heats if (setup := self.results.best(heat, tuned))]
        if not ratios:
            return [""] * 9
        return [""] * 6 + self.judge_ratio(("mean", tuned), geometric_mean(ratios), rows.COLLECTIVE_MEAN[tuned])

    def against_ourselves(self, title, heats, columns, target):
        lines = []
        for heat in heats:
            setup = self.results.raced(heat)[0]
            lines.append([*heat.label(), *self.times(heat, setup),
                          *self.judge_ratio(heat, self.results.ratio(heat, setup), target)])
        print_table(title, ["case", "size", *columns, "speed-up", "target", ""], lines)

    def recording(self, title, heats):
        lines = []
        for heat in heats:
            setup, side = self.results.raced(heat)[0], heat.sides[1]
            costs = {name: 1 / ratio for name, ratio in self.results.ratios(heat, setup).items()}
            lines.append([*heat.label(), side, *self.times(heat, setup),
                          ", ".join(f"{cost - 1:+.1%} {name}" for name, cost in costs.items()),
                          f"{rows.RECORDING_COST[side] - 1:.0%}",
                          self.judge(heat, max(costs.values()) <= rows.RECORDING_COST[side])])
        print_table(title, ["case", "size", "", "off", "on", "cost", "target", ""], lines)

    def calibration(self, title, heats):
        lines = [[setup.name, *(f"{self.results.ratio(heat, setup):.2f}" if setup in self.results.raced(heat) else "-"
                                for heat in heats)] for setup in self.results.setups]
        print_table(f"{title}: the distance from 1 is the method's noise",
                    ["peer", *(" ".join(heat.label()) for heat in heats)], lines)

    def checks(self, checks):
        lines = []
        for check in checks:
            def text(value, form=check.form):
                return "failed" if value is None else form.format(value) if form else "yes" if value == 1 else "no"

            ours = self.results.figure(check.probe, check.key)
            base = self.results.figure(check.baseline, check.key) if check.baseline else 0
            peers = sorted(value for setup in self.results.setups
                           if (value := self.results.figure(check.probe, check.key, setup.name)) is not None)
            met = ours is not None and base is not None and check.met(ours, peers[0] if peers else None, base)
            lines.append([check.title, " to ".join(dict.fromkeys(text(value) for value in peers[:1] + peers[-1:])),
                          text(ours), check.target + (f" ({text(base)})" if check.baseline else ""),
                          self.judge(check.title, met)])
        print_table("Where MPI hurts", ["case", "peers", "libcomm", "target", ""], lines)

    def scaling(self, series):
        lines = []
        for title, unit, probes in series:
            times, memory = ([self.results.figure(probe, key) for probe in probes] for key in ("ns", "MiB"))
            if None not in times:
                lines.append([title, " to ".join(f"{probe.number:,}" for probe in probes),
                              f"{' to '.join(map(time_text, times))} per {unit}", f"x{times[1] / times[0]:.2f}",
                              f"{memory[0]:.1f} to {memory[1]:.1f} MiB", f"x{memory[1] / memory[0]:.2f}"])
        print_table("How libcomm's cost grows", ["with", "from", "time", "", "a rank's peak memory", ""], lines)

    def show(self, plan):
        for name, version in self.results.versions.items():
            print(f"{name}: {version}")
        if self.results.crossings:
            print(f"a cache line crossed in {self.results.crossings[0]:.0f} to {self.results.crossings[-1]:.0f} ns")
        for name, (title, heats) in plan.sections.items():
            heats = [heat for heat in heats if self.results.raced(heat)]
            if name == "joined":
                self.against_ourselves(title, heats, ["world", "joined"], rows.JOINED_SHARE)
            elif name == "remote-bandwidth":
                self.against_ourselves(title, heats, ["messages", "remote memory"], rows.REMOTE_SHARE)
            elif name == "recording":
                self.recording(title, heats)
            elif name == "calibration":
                self.calibration(title, heats)
            else:
                self.versus(name, title, heats)
        if plan.checks:
            self.checks(plan.checks)
        if plan.scaling:
            self.scaling(plan.scaling)
        tally = Counter(self.verdicts.values())
        print(f"\ntargets: {tally[True]} met, {tally[False]} missed; failed jobs: {self.results.failures}")


def write_csv(path, results):
    """Every figure of every run. Speed-ups are over the heat's first side."""
    with open(path, "w", newline="") as file:
        out = csv.writer(file)
        out.writerow(["case", "size", "ranks", "peer", "run", "side", "over", "figure", "value"])
        for (heat, peer), runs in results.heats.items():
            for number, run in enumerate(runs, 1):
                for index, side in enumerate(heat.sides):
                    start = [heat.case, heat.size, heat.ranks, peer, number, side]
                    out.writerow([*start, "", "ns", median(turn.times[index] for turn in run)])
                    for name in ("near", "far") if index > 0 else ():
                        ratios = [turn.times[0] / turn.times[index] for turn in run if results.placement(turn) == name]
                        if ratios:
                            out.writerow([*start, heat.sides[0], f"speed-up {name}", f"{median(ratios):.4f}"])
        for (probe, key, library), values in results.figures.items():
            peer, side = ("", "comm") if library == "libcomm" else (library, "mpi")
            for number, value in enumerate(values, 1):
                out.writerow([probe.name, probe.number, probe.ranks, peer, number, side, "", key, f"{value:.6g}"])
