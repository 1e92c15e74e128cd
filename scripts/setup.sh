# shellcheck shell=bash
# What the scripts share: finding or installing packages, and building. Sourced; it changes to the project's root.
#   BUILD_DIR    where to build (build)
#   CMAKE_ARGS   more words for cmake, such as -DCOMM_SANITIZE=address
#   TARGETS      what to build (all)

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
BUILD_DIR=${BUILD_DIR:-build}
PATH=$PATH:/usr/sbin:/sbin
BUILD_PACKAGES=(gcc libc6-dev cmake ninja-build pkg-config libucx-dev libpmix-dev libhwloc-dev)
# shellcheck disable=SC2034 # for the scripts that source this one
TEST_PACKAGES=("${BUILD_PACKAGES[@]}" g++ libcriterion-dev openmpi-bin libopenmpi-dev mpich iproute2 nftables
    valgrind strace python3 libmpich-dev gfortran netpipe-mpich2 scalapack-mpi-test)
# shellcheck disable=SC2034
GUEST_PACKAGES=(qemu-system-x86 busybox-static cpio kmod iproute2 ibverbs-providers libibverbs-dev ucx-utils)

say() {
    printf '\n== %s\n' "$*"
}

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# Whether what a Debian package provides is here, from whatever source: a cluster's own UCX will do.
provided() {
    case $1 in
    gcc) command -v "${CC:-cc}" ;;
    g++) command -v "${CXX:-c++}" ;;
    libc6-dev) echo '#include <stdio.h>' | "${CC:-cc}" -E - ;;
    ninja-build) command -v ninja || command -v make ;;
    libucx-dev) pkg-config --exists 'ucx >= 1.13' ;;
    libpmix-dev) pkg-config --exists 'pmix >= 4.2.2' ;;
    libhwloc-dev) pkg-config --exists 'hwloc >= 2.1' ;;
    libcriterion-dev) pkg-config --exists criterion ;;
    libopenmpi-dev) pkg-config --exists ompi-c ;;
    openmpi-bin) command -v ompi_info ;;
    mpich) command -v mpiexec.mpich ;; # Debian goes on preferring Open MPI for mpirun and mpicc
    iproute2) command -v ip && command -v tc ;;
    nftables) command -v nft ;;
    qemu-system-x86) command -v qemu-system-x86_64 ;;
    *) command -v "$1" || [[ $(dpkg-query -W -f '${db:Status-Status}' "$1") == installed ]] ;;
    esac &>/dev/null
}

find_missing() {
    local package
    missing=()
    for package; do
        provided "$package" || missing+=("$package")
    done
}

# need PACKAGE...: installs those that are missing, or names them where it cannot.
need() {
    local missing apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)

    find_missing "$@"
    ((${#missing[@]})) || return 0
    command -v apt-get >/dev/null || die "install your system's equivalents of these Debian packages: ${missing[*]}"
    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]}"
        apt=(sudo "${apt[@]}")
    fi
    say "Installing missing packages with ${apt[0]/env/apt-get}: ${missing[*]}"
    # One unreachable source fails the update, though the others may have all that is needed.
    "${apt[@]}" update || true
    "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null ||
        die "could not install: ${missing[*]}"
    find_missing "$@"
    ((${#missing[@]} == 0)) || die "still missing, or too old (UCX 1.13 and PMIx 4.2.2 are needed): ${missing[*]}"
}

# configure [CMAKE ARGUMENT...]
configure() {
    local more
    read -ra more <<<"${CMAKE_ARGS:-}"
    if [[ ! -e $BUILD_DIR/CMakeCache.txt ]] && command -v ninja >/dev/null; then
        more+=(-G Ninja)
    fi
    cmake -B "$BUILD_DIR" --log-level=WARNING "$@" "${more[@]}"
}

# build [CMAKE ARGUMENT...]
build() {
    say "Building in $BUILD_DIR"
    configure "$@"
    # shellcheck disable=SC2086 # a list of words
    cmake --build "$BUILD_DIR" --parallel "$(nproc)" --target ${TARGETS:-all}
}
