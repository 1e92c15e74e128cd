"""The race's command line."""
import argparse
import os
import re
import sys
import textwrap
from pathlib import Path

from . import machine, measure, peers, plot, report, rows


def names_from(allowed):
    def parse(text):
        for name in text.split(","):
            if name not in allowed:
                raise argparse.ArgumentTypeError(f"'{name}' is none of: {', '.join(allowed)}")
        return text.split(",")
    return parse


def sizes(text):
    def one(word):
        match = re.fullmatch(r"(\d+)([km]?)", word.lower())
        size = match and int(match[1]) << {"": 0, "k": 10, "m": 20}[match[2]]
        if not size or size % 4 or size > 256 * rows.MIB:
            raise argparse.ArgumentTypeError(f"'{word}' is not a multiple of 4 up to 256m, such as 8, 64k or 1m")
        return size
    return [one(word) for word in text.split(",")]


def count(text):
    if not text.isdigit() or not 1 <= int(text) <= 1001:
        raise argparse.ArgumentTypeError(f"'{text}' is not a number from 1 to 1001")
    return int(text)


def parse_arguments():
    lists = (("groups of rows", rows.GROUPS), ("single cases", rows.CASES), ("single checks", rows.CHECK_NAMES),
             ("peers", peers.SETUP_NAMES))
    paragraphs = [textwrap.fill(f"{title}: {', '.join(names)}", 100, subsequent_indent="  ") for title, names in lists]
    parser = argparse.ArgumentParser(
        prog="race", description="Races libcomm against every MPI found, and judges each ratio against its target.",
        epilog="\n".join([*paragraphs, "", "example: race --rows latency --sizes 8 --peers ompi4 --runs 1"]),
        formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--rows", type=names_from(rows.GROUPS + rows.CASES + rows.CHECK_NAMES), default=rows.GROUPS,
        help="groups, cases and checks, with commas between (default: every group)")
    add("--peers", type=names_from([*peers.SETUP_NAMES, peers.LAYER]), default=peers.SETUP_NAMES,
        help=f"set-ups (default: all found), or {peers.LAYER} for libcomm's own MPI library")
    add("--sizes", type=sizes, help="in place of the rows' own, such as 8,64k,1m")
    add("--runs", type=count, default=5, help="launches of each set-up (default: 5)")
    add("--turns", type=count, default=15, help="turns of each library in a run (default: 15)")
    add("--prefix", action="append", metavar="DIR",
        default=[path for path in os.environ.get("RACE_PREFIXES", "").split(":") if path],
        help="where conda-forge's Open MPI or MPICH is; may be repeated, or listed in RACE_PREFIXES with colons")
    add("--build", type=Path, default=peers.ROOT / "build", metavar="DIR", help="libcomm's build folder")
    add("--no-make", action="store_true", help="use libcomm as it is in that folder")
    add("--out", type=Path, metavar="DIR", help="for the CSV and the plots (default: race in the build folder)")
    add("--links", type=Path, metavar="CSV", help="plot this timeline from bench/links (default: links.csv in --out)")
    add("--plot-only", action="store_true", help="draw that plot, and race nothing")
    return parser.parse_args()


def race(options, out):
    setups, advice = peers.find_setups(options.prefix, options.peers, machine.leave_the_network())
    if peers.LAYER in options.peers:
        tools = options.build.resolve() / "bin"
        setups.append(peers.Setup(peers.LAYER, peers.Mpi(peers.LAYER, tools / "comm-mpicc", tools / "commrun"), False))
    for line in advice:
        print(line)
    if not setups:
        raise peers.Failure("there is no MPI to race against")
    settings = sorted(name for name in os.environ if name.startswith(("COMM_", "UCX_", "OMPI_MCA_", "MPIR_CVAR_")))
    if settings:
        print(f"not the defaults, as the environment sets {', '.join(settings)}")

    programs = peers.Programs(options.build.resolve())
    if not options.no_make:
        programs.make_library()
    programs.make({setup.mpi for setup in setups})
    machine.keep_to_two_cores()
    plan = rows.plan(options.rows, options.sizes)
    results = measure.measure(programs, plan, setups, options.runs, options.turns)
    report.Report(results).show(plan)
    report.write_csv(out / "race.csv", results)
    print(f"wrote {out / 'race.csv'}")
    if "sweep" in plan.sections and sum(bool(results.raced(heat)) for heat in plan.sections["sweep"][1]) > 1:
        plot.speed_up(out / "speed-up.svg", results, plan.heats())
        print(f"wrote {out / 'speed-up.svg'}")
    return 1 if results.failures else 0


def main():
    options = parse_arguments()
    out = options.out or options.build / "race"
    timeline = options.links or out / "links.csv"
    everything = options.rows == rows.GROUPS
    try:
        out.mkdir(parents=True, exist_ok=True)
        if options.links or options.plot_only or (everything and timeline.exists()):
            plot.throughput(out / "throughput.svg", plot.read_timeline(timeline))
            print(f"wrote {out / 'throughput.svg'}")
        elif everything:
            print(f"for the plot of throughput over time, first run: bench/links --timeline {timeline}")
        return 0 if options.plot_only else race(options, out)
    except (peers.Failure, OSError) as error:
        print(f"race: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
