# mpi_test(NAME [RANKS count...] [TCP count...] [LAUNCH flags...] [LABELS ...]): builds NAME.c, an MPI program, as
# mpi_NAME. It runs on shared memory with each count of RANKS, and on TCP with each count of TCP. With the first count of
# RANKS it also runs on the standard ABI, but not under the sanitizers, which would see the same source again.
function(mpi_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "RANKS;TCP;LAUNCH;LABELS")
  add_executable(mpi_${name} ${name}.c)
  target_link_libraries(mpi_${name} PRIVATE comm::mpi Threads::Threads m)
  if(test_RANKS AND NOT COMM_SANITIZE)
    add_executable(mpi_abi_${name} ${name}.c)
    target_link_libraries(mpi_abi_${name} PRIVATE comm::mpi_abi Threads::Threads m)
    set_target_properties(mpi_abi_${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    list(GET test_RANKS 0 ranks)
    comm_job_test(mpi_abi.${name}.${ranks} ${ranks} mpi_abi_${name} LAUNCH ${test_LAUNCH} LABELS mpi)
  endif()
  foreach(ranks ${test_RANKS})
    comm_job_test(mpi.${name}.${ranks} ${ranks} mpi_${name} LAUNCH ${test_LAUNCH} LABELS mpi ${test_LABELS})
  endforeach()
  foreach(ranks ${test_TCP})
    comm_job_test(mpi.${name}.${ranks}.tcp ${ranks} mpi_${name} ENV COMM_LANES=lo LAUNCH ${test_LAUNCH}
                  LABELS mpi ${test_LABELS})
  endforeach()
endfunction()

# Messages and requests
mpi_test(pt2pt RANKS 2 1 3 TCP 2)
mpi_test(request RANKS 2 TCP 3)
comm_job_test(mpi.request.orphans 3 mpi_request ARGS orphans LABELS mpi)
comm_job_test(mpi.request.left_to_finalize 2 mpi_request ARGS left_to_finalize LABELS mpi)
mpi_test(request_threads RANKS 2 TCP 2 LABELS threads)
if(NOT COMM_SANITIZE AND NOT COMM_COVERAGE AND NOT CMAKE_BUILD_TYPE STREQUAL Debug)
  add_executable(mpi_costs costs.c)
  target_include_directories(mpi_costs PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(mpi_costs PRIVATE comm::mpi comm::comm)
  target_link_options(mpi_costs PRIVATE LINKER:-z,now,--allow-shlib-undefined)
  comm_test(costs.mpi.no_allocation_or_system_call COMMAND mpi_costs ENV COMM_PROGRESS=manual LABELS mpi)
  comm_test(costs.mpi.instructions ENV COMM_PROGRESS=manual LABELS mpi
            COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/instructions $<TARGET_FILE:mpi_costs>
                    blocking:40 status:85 windowed:95 waited:115 sendrecv:120)
endif()

# Datatypes
mpi_test(datatype RANKS 2 LABELS threads)
mpi_test(datatype_random RANKS 1 2 TCP 2)

# Collectives
mpi_test(coll RANKS 1 2 5 TCP 3)
mpi_test(op RANKS 1 2 5 TCP 3)

# Groups, communicators and what they carry
mpi_test(group RANKS 1 40) # enough ranks for a shuffled group to need its index
mpi_test(comm RANKS 2 5 TCP 3 LABELS threads)
comm_job_test(mpi.comm.stall 2 mpi_comm ARGS stall ENV COMM_STALL_REPORT=10ms LABELS mpi)
set_tests_properties(job.mpi.comm.stall PROPERTIES
                     PASS_REGULAR_EXPRESSION "in MPI_Probe: probe from remote rank 0, any tag, in coupler")
mpi_test(topo RANKS 4 7)
mpi_test(attr RANKS 2)

# Files
mpi_test(file RANKS 3 1 TCP 2 LABELS threads)
mpi_test(file_view RANKS 2 TCP 3)
mpi_test(file_random RANKS 2 1 5 TCP 3)
mpi_test(file_faults RANKS 3 TCP 2)

# One-sided communication
mpi_test(rma RANKS 3 1 TCP 2)
comm_job_test(mpi.rma.threads 2 mpi_rma ARGS threads LABELS mpi threads)
comm_job_test(mpi.rma.threads.tcp 2 mpi_rma ARGS threads ENV COMM_LANES=lo LABELS mpi threads)
comm_job_test(mpi.rma.dead_holder 3 mpi_rma ARGS dead_holder LAUNCH --keep-going LABELS mpi)
comm_job_test(mpi.rma.dead_holder.tcp 3 mpi_rma ARGS dead_holder ENV COMM_LANES=lo LAUNCH --keep-going LABELS mpi)

# Dynamic processes, sessions and fault tolerance
mpi_test(dynamic RANKS 3 TCP 4)
mpi_test(session RANKS 3 TCP 2 LABELS threads)
comm_job_test(mpi.session.world_first 2 mpi_session ARGS world_first LABELS mpi)
mpi_test(ft RANKS 5 TCP 5 LAUNCH --keep-going)
comm_job_test(mpi.ft.replacement 3 mpi_ft ARGS replacement LAUNCH --keep-going LABELS mpi)
comm_job_test(mpi.ft.replacement.tcp 3 mpi_ft ARGS replacement ENV COMM_LANES=lo LAUNCH --keep-going LABELS mpi)
comm_job_test(mpi.ft.threaded 5 mpi_ft ARGS deaths threaded LAUNCH --keep-going LABELS mpi)

# The environment
mpi_test(env RANKS 3 1)
comm_script_tests(mpi.jobs jobs.sh)
comm_job_test(example.mpi_pi 3 mpi_pi)
# An instrumented library cannot be loaded into a plain program.
if(NOT COMM_SANITIZE AND NOT COMM_COVERAGE)
  comm_script_tests(mpi.programs programs.sh)
endif()
