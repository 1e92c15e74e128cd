# Every example checks its own results. One that cannot run under a bare `commrun -n N` needs a test of its own.
get_directory_property(examples DIRECTORY ${PROJECT_SOURCE_DIR}/examples DEFINITION examples)
foreach(example ${examples})
  foreach(ranks 2 3 5)
    comm_job_test(example.${example}.${ranks} ${ranks} ${example})
  endforeach()
endforeach()
# tests/rdma runs these two on the third kind of lane.
foreach(example pingpong bandwidth)
  comm_job_test(example.${example}.tcp 2 ${example} ENV COMM_LANES=lo)
endforeach()

# expect(NAME STATUS PATTERN word...): the command ends with that status, and its output matches.
function(expect name status pattern)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -DSTATUS=${status} -DPATTERN=${pattern} "-DRUN=${ARGN}" -P
                                ${CMAKE_CURRENT_SOURCE_DIR}/expect.cmake)
  set_tests_properties(${name} PROPERTIES TIMEOUT 120 LABELS job)
endfunction()

set(run $<TARGET_FILE:commrun> -n)
# A rank that is kept from running has some fragments sent twice, so only the simulator can ask for exact shares.
set(two_lanes ${CMAKE_COMMAND} -E env COMM_LANES=lo=3,lo=1)

expect(job.example.hello.alone 0 "^Hello from rank 0 of 1\n$" $<TARGET_FILE:hello>)
expect(job.example.hello.order 0 "rank 0 of 3.*rank 1 of 3.*rank 2 of 3" ${run} 3 $<TARGET_FILE:hello>)
expect(job.example.task_farm 0 "78498 primes below 1000000. [4-6] workers died" $<TARGET_FILE:task_farm>)
expect(job.example.pingpong.alone 1 "needs two ranks" $<TARGET_FILE:pingpong>)
expect(job.example.lanes.weighted 0 "weight  75.0%, share  7[0-9].*weight  25.0%, share  2[0-9]" ${two_lanes} ${run} 2
       $<TARGET_FILE:lanes>)

set(bench $<TARGET_FILE:comm-bench>)
foreach(ranks 2 5)
  comm_job_test(bench.all.${ranks} ${ranks} comm-bench ARGS --check --iterations 3 --sizes 12:100k all)
endforeach()
comm_job_test(bench.one_rank 1 comm-bench ARGS --alloc --iterations 2 --sizes 4:8k collectives programs)
expect(job.bench.table 0 "# latency.*\n8 .*shm=100.0/100.0\n16 .*# barrier.*\n0 " ${run} 3 ${bench} -t 1 -s 8:16 latency
       barrier)
expect(job.bench.csv 0 "^case,.*,lanes\nbandwidth,2,4194304,2,.*,lo=75.0/7[0-9].. lo=25.0/2[0-9]..\n$"
       ${two_lanes} ${run} 2 ${bench} --csv -i 2 -s 4m bandwidth)
expect(job.bench.alone 1 "latency needs two ranks" ${bench})
expect(job.bench.bad_case 2 "'latenzy' is not a case" ${bench} latenzy)
expect(job.bench.bad_flag 2 "'--fast' is not an option" ${bench} latency --fast)
expect(job.bench.no_value 2 "'--sizes' needs a value" ${bench} --sizes)
expect(job.bench.falling_sizes 2 "'4k:8' is not a size" ${bench} -s 4k:8)
expect(job.bench.huge_size 2 "is not a size" ${bench} -s 8:99999999999999999999g)
expect(job.bench.odd_size 2 "multiple of 4" ${bench} -s 6)
expect(job.bench.bad_count 2 "'-1' is not a whole number" ${bench} -i -1)

comm_unit_test(bench_pattern pattern.c ${PROJECT_SOURCE_DIR}/tools/bench/bench.c)
target_include_directories(test_bench_pattern PRIVATE ${PROJECT_SOURCE_DIR}/tools)

find_package(Python3 3.9 COMPONENTS Interpreter)
if(Python3_FOUND)
  comm_test(race.driver COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/race_test.py)
endif()
