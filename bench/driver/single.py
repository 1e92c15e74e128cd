"""For a script that runs one program of its own beside Debian's Open MPI, on two cores and loopback."""
import os
from pathlib import Path

from . import machine, peers

SHARED_MEMORY = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader"}


def prepare(parser):
    """Parses the command line and builds libcomm. Returns the options and the MPI."""
    parser.add_argument("--build", type=Path, default=peers.ROOT / "build", help="libcomm's build folder")
    options = parser.parse_args()
    options.build = options.build.resolve()
    mpi = peers.find_mpis([]).get("ompi4")
    if not mpi:
        raise peers.Failure(f"Open MPI is missing: {peers.PEERS['ompi4'][3]}")
    peers.Programs(options.build).make_library()
    machine.keep_to_two_cores()
    machine.leave_the_network()
    return options, mpi


def build(folder, name, source, flags):
    program, libraries = folder / "race" / name, folder / "lib"
    program.parent.mkdir(exist_ok=True)
    common = program.with_name("single-bench.o")
    compiler = [os.environ.get("CC", "cc"), *peers.CFLAGS]
    peers.run([*compiler, "-c", peers.CASES / "bench.c", "-o", common])
    peers.run([*compiler, peers.SOURCES / source, common, "-o", program, *flags, f"-L{libraries}", "-Wl,--as-needed",
               "-lcomm", f"-Wl,-rpath,{libraries}"])
    return program


def job(command):
    lines, complaint = peers.launch(command, SHARED_MEMORY)
    if complaint:
        raise peers.Failure(f"{command[-1]} failed: {complaint}")
    return lines


def guarded(main):
    """The argument for sys.exit."""
    try:
        return main()
    except peers.Failure as failure:
        return str(failure)
