comm_job_program(rdma_killed killed.c)
comm_job_program(rdma_memory memory.c)
comm_job_program(rdma_one_sided one_sided.c)

# A program that links this can ask for its own counts; see verbs_counts.h.
add_library(verbs_counts SHARED verbs_counts.c)
target_link_libraries(verbs_counts PRIVATE ${CMAKE_DL_LIBS})

comm_job_program(rdma_transfers transfers.c)
target_link_libraries(job_rdma_transfers PRIVATE verbs_counts)

# Few tests with many cases each, since a boot is slow. Emulation and a sanitizer together would be too slow.
if(NOT COMM_SANITIZE)
  set(run ${CMAKE_CURRENT_SOURCE_DIR}/run $<TARGET_FILE_DIR:commrun>)
  set(main "messages_*|remote_memory|one_sided|collectives|link_cut|counts|moved_pages|strangers_and_a_kill")
  comm_test(rdma.main COMMAND ${run} "@(${main})" LABELS rdma TIMEOUT 900)
  comm_test(rdma.others COMMAND ${run} "!(${main})" LABELS rdma TIMEOUT 1200)
  set_tests_properties(rdma.main rdma.others PROPERTIES PROCESSORS 2)
endif()
