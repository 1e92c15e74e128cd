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
mpi_test(group RANKS 1 40) # enough ranks for a shuffled group to need its index
mpi_test(comm RANKS 2 5 TCP 3 LABELS threads)
comm_job_test(mpi.comm.stall 2 mpi_comm ARGS stall ENV COMM_STALL_REPORT=10ms LABELS mpi)
set_tests_properties(job.mpi.comm.stall PROPERTIES
                     PASS_REGULAR_EXPRESSION "in MPI_Probe: probe from remote rank 0, any tag, in coupler")
mpi_test(topo RANKS 4 7)
mpi_test(attr RANKS 2)

# The environment
