# shellcheck shell=bash
# Programs that were built elsewhere, or by the wrappers, under each launcher. COMMTEST_MPICH may name the prefix of an
# MPICH 5, which has a header for each ABI.
# shellcheck source=tests/launch/harness.sh
source "$(dirname "$0")/../launch/harness.sh"

root=$(realpath "$(dirname "$0")/../..")
build=$(realpath "$1/..")
library=$build/lib/comm/mpich/libmpi.so.12

needs() {
    command -v "$1" >/dev/null || skip "$1 is not installed"
}

# on_libcomm COMMAND...: it starts the program `pi` on 3 ranks.
on_libcomm() {
    expect 0 "$@" ./pi
    has out '^pi is 3.14159265 on 3 ranks of libcomm'
}

test_wrappers() {
    comm-mpicc -c "$root/examples/mpi_pi.c" -Wall -Wpedantic -Werror
    comm-mpicc mpi_pi.o -o pi
    on_libcomm commrun -n 3
    comm-mpicxx -x c++ "$root/examples/mpi_pi.c" -Wall -Wpedantic -Werror -o pi
    on_libcomm commrun --mpi -n 3
    comm-mpicc -mpi-abi "$root/examples/mpi_pi.c" -o pi
    on_libcomm commrun --mpi -n 3
    has out 'standard ABI'
    # Behind another program, commrun cannot see which ABI it needs.
    expect 81 commrun --mpi -n 1 env ./pi
    has err 'built for the standard ABI.*--mpi-abi'
    on_libcomm commrun --mpi-abi -n 3 env
}

test_fortran() {
    needs gfortran
    needs mpifort.mpich
    for binding in 77 90 8; do
        comm-mpifort -w -DBINDING=$binding "$root/tests/mpi/ring.F90" -o ring
        ldd ring >out
        has out 'libmpi(ch)?\.so.* => /usr/lib/[^/]*/libmpi' 0
        # Every name that MPICH's Fortran library asks for has to exist.
        expect 0 commrun -n 3 -x LD_BIND_NOW=1 ./ring
        has out '^passed$' 3
    done
}

test_launchers() {
    needs mpicc.mpich
    mpicc.mpich "$root/examples/mpi_pi.c" -o pi
    local preload=(env "LD_PRELOAD=$library" "LD_LIBRARY_PATH=${library%/*}")
    on_libcomm commrun --mpi -n 3
    on_libcomm mpiexec.mpich -hosts 127.0.0.1 -iface lo -n 3 "${preload[@]}"
    use_mpirun
    on_libcomm "${run[@]}" -n 3 "${preload[@]}"
}

test_open_mpi_program() {
    needs mpicc.openmpi
    mpicc.openmpi "$root/examples/mpi_pi.c" -o pi
    expect 81 commrun --mpi -n 1 ./pi
    has err 'MPI_Init: .*built for Open MPI.*comm-mpicc'
}

# same_as HEADER FOLDER [FLAG...]: our header in that folder has the constants, types and prototypes of the other.
same_as() {
    local ours=$build/include/comm/$2
    {
        printf '#include <%s.h>\n' mpi stddef stdio
        echo '#define SHOW(x) printf("%s %lld %zu\n", #x, (long long)(x), sizeof(x));'
        echo 'int main(void) { SHOW(sizeof(MPI_Status)) SHOW(offsetof(MPI_Status, MPI_SOURCE))'
        echo 'SHOW(offsetof(MPI_Status, MPI_TAG)) SHOW(offsetof(MPI_Status, MPI_ERROR))'
        echo 'SHOW((MPI_Aint)0) SHOW((MPI_Count)0) SHOW((MPI_Offset)0)'
        # An older MPICH lacks some, and has MPI_DATATYPE_NULL for types that its compiler did not.
        cc -E -dD "${@:3}" "$1" | grep -vE '^#define \w+ +\(*(\(MPI_Datatype\))?MPI_DATATYPE_NULL' | grep -oE '\bMPIX?_\w+' | sort -u >names
        awk '/^#define/ { print $2 }' "$ours/mpi_constants.h" | grep -xFf names | sed 's/.*/SHOW(&)/'
        echo '}'
    } >values.c
    cc values.c -I"$ours" -o ours
    cc values.c -I"${1%/*}" "${@:3}" -o theirs
    diff <(./ours) <(./theirs) || die "values differ from those in $1"
    (($(./ours | wc -l) > 250)) || die "too few values were compared"
    sed -nE 's/^\w+ (MPI_\w+)\(.*/\1/p' "$ours/mpi_calls.h" | grep -xFf names | grep -vE '_(c2f|f2c)$' | sed 's/.*/ &(/' >calls
    grep -Ff calls "$ours/mpi_calls.h" | cc -fsyntax-only -include "$1" "${@:3}" -x c - || die "prototypes differ from those in $1"
}

test_headers() {
    [[ -n ${COMMTEST_MPICH:-} ]] || skip "COMMTEST_MPICH is not set"
    same_as "$COMMTEST_MPICH/include/mpi.h" mpich -I"$COMMTEST_MPICH/include"
    same_as "$COMMTEST_MPICH/include/mpi.h" abi -I"$COMMTEST_MPICH/include" -DMPI_ABI
}

netpipe() {
    needs NPmpich2
    # It checks every byte, with plain sends, with receives posted ahead, and with synchronous sends.
    for mode in '' -a -S; do
        expect 0 commrun --mpi -n 2 NPmpich2 -i -n 2 -u 1048576 -o sizes $mode
        has err 'Integrity check passed' 36
    done
}

test_netpipe() {
    netpipe
}

test_netpipe_tcp() {
    COMM_LANES=lo netpipe
}

# With the inputs that the package comes with. Each tester says how many of its problems failed.
test_scalapack() {
    local tester folder
    folder=/usr/lib/$(cc -print-multiarch)/scalapack/mpich-tests
    needs "$folder/xdlu"
    cp "$folder"/*.dat .
    for tester in xdlu xdllt xzqr xsinv; do
        OPENBLAS_NUM_THREADS=1 expect 0 commrun --mpi -n 4 -x LD_BIND_NOW=1 "$folder/$tester"
        grep -Eq '^ *[1-9][0-9]* tests completed and passed' out || die "$tester passed nothing"
        if grep -Eq '^ *[1-9][0-9]* tests completed and failed' out; then die "$tester failed"; fi
    done
}

main
