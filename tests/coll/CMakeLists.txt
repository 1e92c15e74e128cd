add_library(coll_trial OBJECT trial.c)
target_include_directories(coll_trial PUBLIC .. ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)

comm_unit_test(coll_arithmetic kernel.c exact.c costs.c)
comm_unit_test(coll_algorithms rig.c algorithms.c split.c scale.c)
target_link_libraries(test_coll_algorithms PRIVATE coll_trial)

comm_job_program(coll job.c)
target_link_libraries(job_coll PRIVATE coll_trial)
foreach(ranks 1 2 3 5 8)
  comm_job_test(coll.${ranks} ${ranks} job_coll)
endforeach()
comm_job_test(coll.p2p 5 job_coll ARGS every_kind ENV COMM_COLL_ALGORITHM=p2p)
comm_job_test(coll.tcp 3 job_coll ENV COMM_LANES=lo)
comm_job_test(coll.many_groups 2 job_coll ARGS many_groups)
comm_job_test(coll.huge 2 job_coll ARGS huge)

comm_test(job.coll.cg LABELS job COMMAND ${CMAKE_COMMAND} -DLAUNCHER=$<TARGET_FILE:commrun> -DPROGRAM=$<TARGET_FILE:cg>
          -P ${CMAKE_CURRENT_SOURCE_DIR}/same_output.cmake)

find_program(OPEN_MPI_RUN mpirun.openmpi)
if(OPEN_MPI_RUN)
  comm_test(hosts.coll LABELS hosts network ENV COMMTEST_NODES=2
            COMMAND ${PROJECT_SOURCE_DIR}/scripts/two-hosts "0 0" ${OPEN_MPI_RUN} --host hostA:3,hostB:2 -n 5
                    --bind-to none -x COMMTEST_NODES $<TARGET_FILE:job_coll>)
endif()
