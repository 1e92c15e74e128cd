comm_unit_test(coll_core party.c mismatch.c failure.c tree.c ../coll/rig.c)
target_link_libraries(test_coll_core PRIVATE coll_trial)

comm_job_program(coll_calls calls.c)
comm_job_test(coll_calls.1 1 job_coll_calls ARGS arguments)
comm_job_test(coll_calls.3 3 job_coll_calls)
comm_job_test(coll_calls.tcp 2 job_coll_calls ARGS mismatch ENV COMM_LANES=lo)

# Linked statically, so that the library's own allocations, and no others, can be counted and failed.
add_executable(job_coll_memory memory.c)
target_include_directories(job_coll_memory PRIVATE ..)
target_link_libraries(job_coll_memory PRIVATE comm_internal)
target_link_options(job_coll_memory PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc)
comm_job_test(coll_memory 3 job_coll_memory ENV COMM_PROGRESS=manual)
comm_job_test(coll_memory.p2p 3 job_coll_memory ENV COMM_PROGRESS=manual COMM_COLL_ALGORITHM=p2p)
