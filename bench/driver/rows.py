"""What the race measures, and the targets."""
from dataclasses import dataclass, replace

KIB, MIB = 1 << 10, 1 << 20

COLLECTIVES = ("bcast gather gatherv scatter scatterv allgather allgatherv alltoall alltoallv reduce allreduce "
               "reduce_scatter reduce_scatterv scan exscan").split()
COLLECTIVE_SIZES = [8 << 3 * step for step in range(8)]  # to 16 MiB
REMOTE_COPIES = ("put", "get", "put_shared", "get_shared")
REMOTE_WORDS = ("put_each", "get_each", "atomic", "atomic_shared")
REMOTE_SHARE = 0.9  # of the bandwidth of messages
JOINED_SHARE = 0.9  # of the speed of the world
RECORDING_COST = {"profiled": 1.05, "traced": 1.15}  # at most, of 8 B latency
SWEEP_SIZES = [8 << step for step in range(24)]  # to 64 MiB
COLLECTIVE_MEAN = (1.5, 1.0)  # the geometric mean wanted over the best default peer, and over the best tuned
NOISE = 0.08  # how far from 1 an MPI reads against itself

# (case, size): speed-up wanted over the best peer as installed, and over the best tuned one. Any other needs 1.
HEADLINE = {
    ("latency", 8): (1.4, 1.4),
    ("rate", 8): (2.0, 2.0),
    ("latency", 4 * KIB): (1.15, 1.15),
    ("latency", 64 * KIB): (1.3, 1.1),
    ("latency", MIB): (1.25, 1.05),
    ("allreduce", 8): (1.7, 1.7),
    ("allreduce", 64 * KIB): (1.9, 1.5),
    ("allreduce", 4 * MIB): (1.7, 1.5),
}
HEADLINE_ALLOC = {("latency", MIB): (2.0, 1.3), ("allreduce", 4 * MIB): (2.0, 1.8)}  # in comm_alloc memory
# case: (sizes, speed-up wanted over any peer)
COMPUTING = {
    "absent_sender": ((64 * KIB, 512 * KIB, 4 * MIB), 1.0),
    "halo": ((8 * KIB, 48 * KIB, 512 * KIB), 1.1),
    "late_allreduce": ((8,), 1.2),
}
BARE_CASES = ("latency", "rate", "bandwidth", "allreduce")
BARE_LARGEST = 4 * MIB  # beyond it further sides cost minutes


@dataclass(frozen=True)
class Heat:
    """One case at one size, raced in turns. Every side is compared with the first."""
    case: str
    size: int
    sides: tuple
    ranks: int = 2

    def argument(self):
        return f"{self.case}:{self.size}:{','.join(self.sides)}"

    def label(self):
        return [self.case, "" if self.case == "barrier" else size_text(self.size)]

    def is_headline(self):
        return self.ranks == 2 and (self.case, self.size) in HEADLINE

    def targets(self):
        if self.case in COMPUTING:
            return (COMPUTING[self.case][1],) * 2
        table = HEADLINE_ALLOC if "alloc" in self.sides else HEADLINE if self.ranks == 2 else {}
        return table.get((self.case, self.size), (1.0, 1.0))


def bare_sides(case, size, ours):
    """The ways of copying that the bare loop tries."""
    if case not in BARE_CASES or size > BARE_LARGEST:
        return ()
    if size < 4 * KIB:
        return ("bare",)
    once = ("bare-kernel", "bare-direct", "bare-halves") if ours == "alloc" else ("bare-kernel",)
    return ("bare", "bare-streaming", *(once if case == "latency" else ()))


def versus(case, size, ours="comm"):
    return Heat(case, size, ("mpi", ours, *bare_sides(case, size, ours)))


def resized(heat, size):
    if heat.case == "barrier":
        return heat
    ours = heat.sides[1]
    return versus(heat.case, size, ours) if heat == versus(heat.case, heat.size, ours) else replace(heat, size=size)


# name: (title, heats)
SECTIONS = {
    "headline": ("Two ranks on one node", [versus(*key) for key in HEADLINE]),
    "computing": ("With computing in between",
                  [versus(case, size) for case, (sizes, _) in COMPUTING.items() for size in sizes]),
    "sweep": ("Ping-pong by size", [versus("latency", size) for size in SWEEP_SIZES]),
    "collectives": ("Collectives, by the size of a rank's block",
                    [versus("barrier", 8)] + [versus(case, size) for case in COLLECTIVES for size in COLLECTIVE_SIZES]),
    "programs": ("Whole programs, by a rank's share of the data", [versus("cg", 2 * KIB), versus("sort", 64 * KIB)]),
    "remote": ("Remote memory against MPI's one-sided calls",
               [versus(case, size) for case in REMOTE_COPIES for size in (8, 64 * KIB, MIB)] +
               [versus(case, 8) for case in REMOTE_WORDS]),
    "remote-bandwidth": ("Put and get against a stream of messages",
                         [Heat(case, size, ("messages", "comm")) for case in REMOTE_COPIES for size in (64 * KIB, MIB)]),
    "crowd": ("8 ranks on 2 cores", [Heat("allreduce", 8, ("mpi", "comm"), ranks=8)]),
    "alloc": ("With libcomm's buffers from comm_alloc", [versus(*key, "alloc") for key in HEADLINE_ALLOC]),
    "joined": ("A joined group against the world", [Heat(*key, ("comm", "joined")) for key in HEADLINE]),
    "recording": ("With the profile or the trace, against neither",
                  [Heat("latency", 8, ("comm", side)) for side in RECORDING_COST]),
    "calibration": ("Each MPI against itself",
                    [Heat(case, size, ("mpi", "mpi"))
                     for case, size in (("latency", 8), ("latency", MIB), ("allreduce", 64 * KIB))]),
}


@dataclass(frozen=True)
class Probe:
    """One job of a single library."""
    name: str
    number: int = 0
    ranks: int = 2
    peers: bool = True


# Where several ranks print a figure the worst counts, which is the largest unless listed here.
WORST = {("overlap", "percent"): min, ("overlap", "ready"): min, ("mismatch", "caught"): min}


@dataclass(frozen=True)
class Check:
    """A row of "Where MPI hurts": a figure from a probe, and `met(ours, best peer's, ours at the baseline)`."""
    title: str
    probe: Probe
    key: str
    form: str
    target: str
    met: object
    baseline: Probe = None

    def probes(self):
        return [self.probe] + ([self.baseline] if self.baseline else [])


def matching(title, name, peers=True):
    return Check(title, Probe(name, 30000, peers=peers), "ns", "{:.0f} ns", "within 3 times the cost at 100",
                 lambda ours, peer, base: ours <= 3 * base, Probe(name, 100, peers=False))


CHECKS = [
    matching("30,000 receives matched in reverse", "match"),
    matching("the same, from any source", "match-any"),
    matching("the same, under a mask", "match-masked", peers=False),
    Check("CPU used by a blocked receive", Probe("idle"), "percent", "{:.1f}%", "under 2%", lambda ours, *_: ours < 2),
    # Starting and testing take some time even if they do none of the work.
    Check("16 MiB iallreduce done while away", Probe("overlap", 16 * MIB), "percent", "{:.1f}%",
          "all but the two calls: 95%", lambda ours, *_: ours >= 95),
    Check("and complete at the first test", Probe("overlap", 16 * MIB), "ready", "", "yes", lambda ours, *_: ours == 1),
    Check("growth under 3 million unread sends", Probe("flood", 3000000), "MiB", "{:.1f} MiB",
          "under COMM_UNEXPECTED_LIMIT, 64 MiB", lambda ours, *_: ours < 64),
    Check("launch, init and finalize of 2 ranks", Probe("launch"), "wall", "{:.3f} s", "level with the best",
          lambda ours, peer, _: None if peer is None else ours <= peer),
    Check("mismatched operators are reported", Probe("mismatch"), "caught", "", "yes", lambda ours, *_: ours == 1),
    Check("from a kill to an error at all survivors", Probe("kill", ranks=3, peers=False), "ms", "{:.1f} ms",
          "within 1 s", lambda ours, *_: ours < 1000),
]

# (what grows, the unit of time, the probes from small to large)
SCALING = [
    ("messages", "message", [Probe("messages", count, peers=False) for count in (10**6, 10**7)]),
    ("bytes in a message", "KiB", [Probe("size", size, peers=False) for size in (MIB, 10 * MIB)]),
    ("posted receives", "message", [Probe("match", count, peers=False) for count in (3000, 30000)]),
    ("ranks on 2 cores", "message", [Probe("ranks", count, count, peers=False) for count in (3, 32)]),
]

GROUPS = [*SECTIONS, "hurts", "scaling"]
CASES = ["latency", "rate", "bandwidth", "barrier", *COLLECTIVES, "cg", "sort", *REMOTE_COPIES, *REMOTE_WORDS,
         *COMPUTING]
CHECK_NAMES = list(dict.fromkeys(check.probe.name for check in CHECKS))


@dataclass
class Plan:
    sections: dict  # name: (title, heats)
    checks: list
    scaling: list

    def heats(self):
        return list(dict.fromkeys(heat for _, heats in self.sections.values() for heat in heats))

    def probes(self):
        wanted = [probe for check in self.checks for probe in check.probes()]
        return list(dict.fromkeys(wanted + [probe for *_, probes in self.scaling for probe in probes]))


def plan(names, sizes):
    """`names` are groups, checks and cases. `sizes` replaces the sizes of every case that they select."""
    sections = {name: SECTIONS[name] for name in SECTIONS if name in names}
    listed = [heat for name in ("headline", "computing", "collectives", "programs", "remote")
              for heat in SECTIONS[name][1]]
    singles = []
    for case in (name for name in names if name in CASES):
        usual = [heat for heat in listed if heat.case == case] or [versus(case, MIB)]
        singles += [heat for heat in usual if heat.is_headline()] or usual
    if singles:
        sections["cases"] = ("Two ranks on one node", singles)
    if sizes:
        sections = {name: (title, list(dict.fromkeys(resized(heat, size) for heat in heats for size in sizes)))
                    for name, (title, heats) in sections.items()}
    return Plan(sections, [check for check in CHECKS if "hurts" in names or check.probe.name in names],
                SCALING if "scaling" in names else [])


def size_text(size):
    for unit, name in ((MIB, "MiB"), (KIB, "KiB")):
        if size % unit == 0:
            return f"{size // unit} {name}"
    return f"{size} B"
