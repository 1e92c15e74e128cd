# Each NAME here is built from NAME.c, and tests/examples runs it on 2, 3 and 5 ranks.
set(examples hello pingpong bandwidth allreduce lanes cg jacobi rendezvous stealing event_loop)

foreach(example ${examples} task_farm)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE comm::comm m)
endforeach()

add_executable(mpi_pi mpi_pi.c)
target_link_libraries(mpi_pi PRIVATE comm::mpi m)

pkg_check_modules(OPEN_MPI QUIET IMPORTED_TARGET GLOBAL ompi-c)
if(OPEN_MPI_FOUND)
  add_executable(with_mpi with_mpi.c)
  target_link_libraries(with_mpi PRIVATE comm::comm PkgConfig::OPEN_MPI)
endif()

# tests/offload runs these.
foreach(example offload_allreduce offload_count)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE comm::offload)
  add_dependencies(${example} comm-offloadd)
endforeach()
comm_add_plugin(offload_plugin count ${CMAKE_CURRENT_BINARY_DIR}/plugins offload_plugin.c)
target_compile_definitions(offload_count PRIVATE PLUGIN_FOLDER="${CMAKE_CURRENT_BINARY_DIR}/plugins")
add_dependencies(offload_count offload_plugin)
