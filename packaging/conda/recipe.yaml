# Builds this checkout: rattler-build build -r packaging/conda -c conda-forge --output-dir build-conda
context:
  version: "1.0.0" # as in CMakeLists.txt, which the test checks

package:
  name: libcomm
  version: ${{ version }}

source:
  path: ../..

build:
  number: 0
  skip: not linux
  script:
    - cmake -B build -G Ninja $CMAKE_ARGS -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX="$PREFIX"
      -DCMAKE_INSTALL_LIBDIR=lib -DBUILD_TESTING=OFF
    - cmake --build build --parallel "$CPU_COUNT"
    - cmake --install build

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ stdlib('c') }}
    - cmake >=3.21
    - ninja
    - pkg-config
  host:
    - ucx >=1.13
    - libpmix-devel 5.*
    - libhwloc >=2.1
    # Not linked: the pkg-config files of hwloc and PMIx ask for theirs.
    - libxml2-devel
    - zlib
  ignore_run_exports:
    from_package: [libxml2-devel, zlib]
  run_exports:
    - ${{ pin_subpackage('libcomm', upper_bound='x') }}

tests:
  - files:
      source:
        - examples/hello.c
    requirements:
      run:
        - ${{ compiler('c') }}
        - ${{ stdlib('c') }}
        - pkg-config
    script:
      - pkg-config --exact-version=${{ version }} comm
      - $CC $CFLAGS examples/hello.c $(pkg-config --cflags --libs comm) $LDFLAGS -o hello
      - COMM_LANES=shm commrun --timeout 60 -n 2 ./hello
      - COMM_LANES=lo commrun --timeout 60 -n 2 ./hello

about:
  summary: Communication runtime for HPC programs
  description: Tagged messages, remote memory and collectives on UCX and PMIx, with a launcher.
