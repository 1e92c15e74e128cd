"""Finds the MPIs, builds the race's programs for each, and launches them."""
import os
import shlex
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CASES = ROOT / "tools/bench"
SOURCES = ROOT / "bench/src"
# The cases that rivals run too. Each is compiled once per library, with the same flags.
FAMILIES = ["messages", "collectives", "programs", "computing"]
CFLAGS = ["-std=c11", "-D_GNU_SOURCE", "-O3", "-g", "-falign-functions=64", f"-I{ROOT / 'include'}", f"-I{CASES}"]
JOB_SECONDS = 180

LOOPBACK = {
    "UCX_NET_DEVICES": "lo", "FI_TCP_IFACE": "lo", "FI_SOCKETS_IFACE": "lo", "FI_UDP_IFACE": "lo",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
}
UCX_TUNING = {"UCX_TLS": "posix,self", "UCX_MM_SEG_SIZE": "32k"}
ON_UCX_AND_UCC = {f"OMPI_MCA_{name}": value for name, value in (
    ("pml", "ucx"), ("pml_ucx_tls", "any"), ("pml_ucx_devices", "any"), ("coll_ucc_enable", "1"),
    ("coll_ucc_priority", "100"))}
LAYER = "layer"  # libcomm's own MPI library, which races only when it is named
CONDA_HINT = "micromamba create -p DIR -c conda-forge {}, then --prefix DIR"


class Failure(Exception):
    """Something that the user must be told, with no traceback."""


@dataclass(frozen=True)
class Mpi:
    name: str
    compiler: str
    launcher: str
    prefix: Path = None

    def flags(self):
        flags = shlex.split(run([self.compiler, "-show"]))[1:]
        if self.prefix:
            # A process has one UCX. Naming all its parts keeps libcomm from mixing the system's into the prefix's.
            parts = ["-lucp", "-luct", "-lucs", "-lucm"] if (self.prefix / "lib/libucp.so").exists() else []
            flags += [f"-Wl,-rpath,{self.prefix / 'lib'}", "-Wl,--allow-shlib-undefined,--no-as-needed", *parts]
        return flags

    def launch(self, ranks):
        if self.name == LAYER:
            return [self.launcher, "-n", str(ranks)]
        binding = "core" if ranks <= 2 else "none"
        if self.name.startswith("ompi"):
            crowding = ["--host", "localhost:2", "--oversubscribe"] if ranks > 2 else []
            pinning = ["--mca", "oob_tcp_if_include", "lo"] if self.name == "ompi4" else []
            return [self.launcher, "-n", str(ranks), "--bind-to", binding, *crowding, *pinning]
        return [self.launcher, "-n", str(ranks), "-bind-to", binding, "-hosts", "127.0.0.1", "-iface", "lo"]


@dataclass
class Setup:
    name: str
    mpi: Mpi
    tuned: bool
    settings: dict = field(default_factory=dict)


# name: (MPI, settings that select it, settings that tune it, how to get it)
PEERS = {
    # Without the kernel copy its windows need a component that Debian's settings turn off.
    "ompi4": ("ompi4", {}, {"OMPI_MCA_btl_vader_single_copy_mechanism": "none", "OMPI_MCA_osc": "^ucx"},
              "apt-get install openmpi-bin libopenmpi-dev"),
    "mpich4": ("mpich4", {}, UCX_TUNING, "apt-get install mpich libmpich-dev"),
    "ompi5": ("ompi5", {}, {"OMPI_MCA_smsc": "^cma"}, CONDA_HINT.format("openmpi=5 ucx ucc")),
    "ompi5-ucx": ("ompi5", ON_UCX_AND_UCC, UCX_TUNING, CONDA_HINT.format("openmpi=5 ucx ucc")),
    "mpich5": ("mpich5", {}, UCX_TUNING, CONDA_HINT.format("mpich=5")),
}
SETUP_NAMES = [name + suffix for name in PEERS for suffix in ("", "-tuned")]


def find_mpis(prefixes):
    found = {}
    for name, suffix in (("ompi4", "openmpi"), ("mpich4", "mpich")):
        compiler, launcher = shutil.which(f"mpicc.{suffix}"), shutil.which(f"mpirun.{suffix}")
        if compiler and launcher:
            found[name] = Mpi(name, compiler, launcher)
    for prefix in (Path(prefix).resolve() for prefix in prefixes):
        if not (prefix / "bin/mpicc").exists():
            raise Failure(f"{prefix} has no bin/mpicc")
        name = "ompi5" if (prefix / "bin/ompi_info").exists() else "mpich5"
        found[name] = Mpi(name, str(prefix / "bin/mpicc"), str(prefix / "bin/mpiexec"), prefix)
    return found


def find_setups(prefixes, wanted, isolated):
    """Returns the wanted set-ups that are here, and a line on how to get each peer that is not."""
    mpis, setups, advice = find_mpis(prefixes), [], []
    if not isolated and mpis.pop("ompi5", None):
        advice.append("Open MPI 5 is left out: it keeps to loopback only in a network namespace, which is not allowed")
    for name, (mpi, settings, tuning, hint) in PEERS.items():
        if mpi in mpis:
            setups += [Setup(name, mpis[mpi], False, settings),
                       Setup(f"{name}-tuned", mpis[mpi], True, {**settings, **tuning})]
        elif name in wanted or f"{name}-tuned" in wanted:
            advice.append(f"{name} is missing: {hint}")
    return [setup for setup in setups if setup.name in wanted], advice


def run(command):
    try:
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    except OSError as error:
        raise Failure(f"cannot run {command[0]}: {error.strerror}") from error
    if done.returncode:
        raise Failure(f"{shlex.join(map(str, command))} failed:\n{done.stdout}")
    return done.stdout


class Programs:
    """The executables: `turns` for each MPI, and `probe` for each library."""

    def __init__(self, build):
        self.build = build
        self.folder = build / "race"

    def make_library(self):
        if not (self.build / "CMakeCache.txt").exists():
            run(["cmake", "-S", ROOT, "-B", self.build, "-DBUILD_TESTING=OFF"])
        run(["cmake", "--build", self.build, "--parallel", str(os.cpu_count()), "--target", "comm_mpi",
             "commrun"])

    def make(self, mpis):
        self.folder.mkdir(exist_ok=True)
        headers = [*(ROOT / "include/comm").glob("*.h"), *CASES.glob("*.h"), *SOURCES.glob("*.h"), Path(__file__)]
        objects, programs = [], []

        def compile_as(library, source, flags=()):
            output = self.folder / f"{library}-{source.stem}.o"
            objects.append((output, [source, *headers], [*CFLAGS, *flags, "-c", source]))
            return output

        def link(name, parts, flags):
            programs.append((self.folder / name, parts, [*parts, *flags]))

        def cases(library, flags=()):
            return [compile_as(library, CASES / f"{family}.c", flags) for family in FAMILIES]

        libcomm = [f"-L{self.build / 'lib'}", "-lcomm", f"-Wl,-rpath,{self.build / 'lib'}"]
        common, ours = compile_as("any", CASES / "bench.c"), cases("comm")
        ours += [compile_as("comm", CASES / name) for name in ("remote.c", "join.c")]
        # The loop stands for the hardware, so it gets all of it.
        bare = [*cases("bare", ["-include", SOURCES / "as_bare.h"]),
                compile_as("bare", SOURCES / "bare.c", ["-march=native"])]
        link("probe-comm", [compile_as("comm", SOURCES / "probe.c"), ours[0], common], libcomm)
        for mpi in mpis:
            flags = mpi.flags()
            includes = [flag for flag in flags if flag.startswith("-I")]
            mapped = [*includes, "-include", SOURCES / "as_mpi.h"]
            theirs = cases(mpi.name, mapped)
            theirs.append(compile_as(mpi.name, CASES / "remote.c", [*mapped, "-include", SOURCES / "as_mpi_window.h"]))
            link(f"probe-{mpi.name}", [compile_as(mpi.name, SOURCES / "probe.c", mapped), theirs[0], common], flags)
            turns = compile_as(mpi.name, SOURCES / "turns.c", includes)
            link(f"turns-{mpi.name}", [turns, *theirs, *ours, *bare, common], flags + libcomm)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for steps in (objects, programs):
                list(pool.map(lambda step: self._update(*step), steps))

    @staticmethod
    def _update(output, inputs, arguments):
        command = [os.environ.get("CC", "cc"), *map(str, arguments), "-o", str(output)]
        record = output.with_name(output.name + ".command")
        if (not output.exists() or not record.exists() or record.read_text() != shlex.join(command)
                or any(path.stat().st_mtime > output.stat().st_mtime for path in inputs)):
            run(command)
            record.write_text(shlex.join(command))

    def turns(self, setup, ranks, arguments):
        return launch([*setup.mpi.launch(ranks), self.folder / f"turns-{setup.mpi.name}", *arguments], setup.settings)

    def probe(self, setup, ranks, arguments):
        """With no set-up it is libcomm's, under its own launcher."""
        if setup:
            command = [*setup.mpi.launch(ranks), self.folder / f"probe-{setup.mpi.name}", *arguments]
            return launch(command, setup.settings)
        command = [self.build / "bin/commrun", "-n", ranks, "--keep-going", self.folder / "probe-comm", *arguments]
        return launch(command, {})


def launch(command, settings):
    """Runs a job on loopback. Returns its lines of output, and a complaint if it failed."""
    command = [str(word) for word in command]
    with subprocess.Popen(command, env={**os.environ, **LOOPBACK, **settings}, stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as job:
        try:
            output, errors = job.communicate(timeout=JOB_SECONDS)
        except subprocess.TimeoutExpired:
            job.send_signal(signal.SIGTERM)  # a launcher that is killed outright may leave its ranks spinning
            output, errors = job.communicate()
            return output.splitlines(), f"stopped after {JOB_SECONDS} s\n{errors}"
    return output.splitlines(), f"exit status {job.returncode}\n{errors[:2000]}" if job.returncode else None
