add_library(coll_trial OBJECT trial.c)
target_include_directories(coll_trial PUBLIC .. ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)

add_library(coll_rig OBJECT rig.c member_call.c)
target_link_libraries(coll_rig PRIVATE comm_sim PkgConfig::CRITERION)

# One program for each folder.
foreach(folder alg exec hier derived agree)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
  comm_unit_test(coll_${folder} ${sources})
  target_link_libraries(test_coll_${folder} PRIVATE coll_rig coll_trial)
endforeach()
target_link_options(test_coll_exec PRIVATE LINKER:--wrap=executor_advance,--wrap=executor_awaited)
target_sources(test_coll_agree PRIVATE ../proto/traffic.c)

comm_job_program(coll job.c)
target_link_libraries(job_coll PRIVATE coll_trial)
foreach(ranks 1 2 3 5 8)
  comm_job_test(coll.${ranks} ${ranks} job_coll)
endforeach()
comm_job_test(coll.p2p 5 job_coll ARGS every_kind ENV COMM_COLL_ALGORITHM=p2p)
comm_job_test(coll.tcp 3 job_coll ENV COMM_LANES=lo)
comm_job_test(coll.many_groups 2 job_coll ARGS many_groups)
comm_job_test(coll.huge 2 job_coll ARGS huge)

comm_job_program(coll_calls job_calls.c)
comm_job_test(coll_calls.1 1 job_coll_calls ARGS arguments)
comm_job_test(coll_calls.3 3 job_coll_calls)
comm_job_test(coll_calls.tcp 2 job_coll_calls ARGS mismatch ENV COMM_LANES=lo)

comm_job_program(coll_described job_described.c)
comm_job_test(coll_described.3 3 job_coll_described LABELS threads)
comm_job_test(coll_described.binomial 5 job_coll_described ARGS short_blocks ENV COMM_COLL_ALGORITHM=binomial,sparse)
comm_job_test(coll_described.tcp 2 job_coll_described ENV COMM_LANES=lo)

# Linked statically, so that the library's own allocations, and no others, can be counted and failed.
add_executable(job_coll_memory job_memory.c)
target_include_directories(job_coll_memory PRIVATE ..)
target_link_libraries(job_coll_memory PRIVATE comm_internal)
target_link_options(job_coll_memory PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc)
comm_job_test(coll_memory 3 job_coll_memory ENV COMM_PROGRESS=manual)
comm_job_test(coll_memory.p2p 3 job_coll_memory ENV COMM_PROGRESS=manual COMM_COLL_ALGORITHM=p2p)

comm_test(job.coll.cg LABELS job COMMAND ${CMAKE_COMMAND} -DLAUNCHER=$<TARGET_FILE:commrun> -DPROGRAM=$<TARGET_FILE:cg>
          -P ${CMAKE_CURRENT_SOURCE_DIR}/same_output.cmake)

find_program(OPEN_MPI_RUN mpirun.openmpi)
if(OPEN_MPI_RUN)
  comm_test(hosts.coll LABELS hosts network ENV COMMTEST_NODES=2
            COMMAND ${PROJECT_SOURCE_DIR}/scripts/two-hosts "0 0" ${OPEN_MPI_RUN} --host hostA:3,hostB:2 -n 5
                    --bind-to none -x COMMTEST_NODES $<TARGET_FILE:job_coll>)
endif()
