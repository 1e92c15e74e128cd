# Each NAME here is built from NAME.c, and tests/examples runs it on 2, 3 and 5 ranks.
set(examples hello pingpong bandwidth allreduce lanes cg jacobi rendezvous stealing event_loop)

foreach(example ${examples})
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE comm::comm m)
endforeach()


pkg_check_modules(OPEN_MPI QUIET IMPORTED_TARGET GLOBAL ompi-c)
if(OPEN_MPI_FOUND)
  add_executable(with_mpi with_mpi.c)
  target_link_libraries(with_mpi PRIVATE comm::comm PkgConfig::OPEN_MPI)
endif()
