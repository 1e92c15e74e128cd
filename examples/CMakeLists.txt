
pkg_check_modules(OPEN_MPI QUIET IMPORTED_TARGET GLOBAL ompi-c)
if(OPEN_MPI_FOUND)
  add_executable(with_mpi with_mpi.c)
  target_link_libraries(with_mpi PRIVATE comm::comm PkgConfig::OPEN_MPI)
endif()
