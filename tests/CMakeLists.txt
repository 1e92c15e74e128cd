pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)

file(GLOB sim_sources CONFIGURE_DEPENDS sim/*.c)
if(sim_sources)
  add_library(comm_sim STATIC ${sim_sources})
  target_include_directories(comm_sim PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(comm_sim PUBLIC comm_internal)
endif()

# comm_unit_test(NAME SOURCE...): a Criterion program with access to internal names and to the simulator.
function(comm_unit_test name)
  add_executable(test_${name} ${ARGN})
  target_link_libraries(test_${name} PRIVATE $<TARGET_NAME_IF_EXISTS:comm_sim> comm_internal PkgConfig::CRITERION)
  add_test(NAME unit.${name} COMMAND test_${name} --jobs 1)
  set_tests_properties(unit.${name} PROPERTIES TIMEOUT 240 LABELS unit)
endfunction()

# comm_job_program(NAME SOURCE...): a program on the public interface, built as job_NAME.
function(comm_job_program name)
  add_executable(job_${name} ${ARGN})
  target_include_directories(job_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(job_${name} PRIVATE comm::comm Threads::Threads m)
endfunction()

# comm_job_test(NAME RANKS TARGET [ARGS ...] [ENV NAME=VALUE ...] [LAUNCH flags ...]): real ranks under commrun.
function(comm_job_test name ranks target)
  cmake_parse_arguments(PARSE_ARGV 3 job "" "" "ARGS;ENV;LAUNCH")
  add_test(NAME job.${name} COMMAND commrun -n ${ranks} ${job_LAUNCH} $<TARGET_FILE:${target}> ${job_ARGS})
  set_tests_properties(job.${name} PROPERTIES TIMEOUT 120 LABELS job ENVIRONMENT "${job_ENV}")
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
