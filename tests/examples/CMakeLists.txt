# Every example checks its own results. One that cannot run under a bare `commrun -n N` needs a test of its own.
get_directory_property(examples DIRECTORY ${PROJECT_SOURCE_DIR}/examples DEFINITION examples)
foreach(example ${examples})
  foreach(ranks 2 3 5)
    comm_job_test(example.${example}.${ranks} ${ranks} ${example})
  endforeach()
endforeach()

# expect(NAME STATUS PATTERN word...): the command ends with that status, and its output matches.
function(expect name status pattern)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -DSTATUS=${status} -DPATTERN=${pattern} "-DRUN=${ARGN}" -P
                                ${CMAKE_CURRENT_SOURCE_DIR}/expect.cmake)
  set_tests_properties(${name} PROPERTIES TIMEOUT 120 LABELS job)
endfunction()

set(run $<TARGET_FILE:commrun> -n)
set(two_lanes ${CMAKE_COMMAND} -E env COMM_LANES=lo=3,lo=1)

expect(job.example.hello.alone 0 "^Hello from rank 0 of 1\n$" $<TARGET_FILE:hello>)
expect(job.example.hello.order 0 "rank 0 of 3.*rank 1 of 3.*rank 2 of 3" ${run} 3 $<TARGET_FILE:hello>)
expect(job.example.pingpong.alone 1 "needs two ranks" $<TARGET_FILE:pingpong>)
expect(job.example.lanes.weighted 0 "weight  75.0%, share  7[45].*weight  25.0%, share  2[45]" ${two_lanes} ${run} 2
       $<TARGET_FILE:lanes>)
