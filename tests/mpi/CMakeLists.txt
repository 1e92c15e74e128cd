# mpi_test(NAME [RANKS count...] [TCP count...] [LABELS ...]): builds NAME.c, an MPI program, as mpi_NAME. It runs on
# shared memory with each count of RANKS, and on TCP with each count of TCP.
function(mpi_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "RANKS;TCP;LABELS")
  add_executable(mpi_${name} ${name}.c)
  target_link_libraries(mpi_${name} PRIVATE comm::mpi Threads::Threads m)
  target_link_options(mpi_${name} PRIVATE LINKER:--allow-shlib-undefined)
  foreach(ranks ${test_RANKS})
    comm_job_test(mpi.${name}.${ranks} ${ranks} mpi_${name} LABELS mpi ${test_LABELS})
  endforeach()
  foreach(ranks ${test_TCP})
    comm_job_test(mpi.${name}.${ranks}.tcp ${ranks} mpi_${name} ENV COMM_LANES=lo LABELS mpi ${test_LABELS})
  endforeach()
endfunction()

# Messages and requests

# Datatypes

# Collectives

# Groups, communicators and what they carry

# The environment
