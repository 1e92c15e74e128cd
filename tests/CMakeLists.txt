pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)
add_compile_options(-Wno-conversion)
if(COMM_SANITIZE)
  set_directory_properties(PROPERTIES TEST_INCLUDE_FILES ${CMAKE_CURRENT_SOURCE_DIR}/sanitizers.cmake)
endif()

file(GLOB sim_sources CONFIGURE_DEPENDS sim/*.c)
if(sim_sources)
  add_library(comm_sim STATIC ${sim_sources})
  target_include_directories(comm_sim PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(comm_sim PUBLIC comm_internal)
endif()

# comm_test(NAME COMMAND word... [ENV NAME=VALUE ...] [LABELS ...] [TIMEOUT seconds]): any test. Exit code 77 skips it.
# CI runs the label `threads` under ThreadSanitizer, and `network`, which setting COMM_LANES implies, on a newer UCX.
function(comm_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "TIMEOUT" "COMMAND;ENV;LABELS")
  if(NOT test_TIMEOUT)
    set(test_TIMEOUT 120)
  endif()
  if(test_ENV MATCHES "(^|;)COMM_LANES=")
    list(APPEND test_LABELS network)
  endif()
  add_test(NAME ${name} COMMAND ${test_COMMAND})
  set_tests_properties(${name} PROPERTIES TIMEOUT ${test_TIMEOUT} SKIP_RETURN_CODE 77 LABELS "${test_LABELS}"
                                          ENVIRONMENT "${test_ENV}")
endfunction()

# comm_unit_test(NAME SOURCE... [LABELS ...]): a Criterion program with access to internal names and to the simulator.
function(comm_unit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 unit "" "" "LABELS")
  add_executable(test_${name} ${unit_UNPARSED_ARGUMENTS})
  # Criterion's macros expand to a great deal of code, which is slow to optimise.
  target_compile_options(test_${name} PRIVATE "$<$<NOT:$<CONFIG:Debug>>:-O1;-g1>")
  target_link_libraries(test_${name} PRIVATE $<TARGET_NAME_IF_EXISTS:comm_sim> comm_internal PkgConfig::CRITERION)
  comm_test(unit.${name} COMMAND test_${name} --jobs 1 LABELS unit ${unit_LABELS} TIMEOUT 240)
endfunction()

# comm_job_program(NAME SOURCE...): a program on the public interface, built as job_NAME.
function(comm_job_program name)
  add_executable(job_${name} ${ARGN})
  target_include_directories(job_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(job_${name} PRIVATE comm::comm Threads::Threads m)
endfunction()

# Builds the programs of the jobs that have the label `threads`.
add_custom_target(threaded_jobs)

# comm_job_test(NAME RANKS TARGET [ARGS ...] [ENV NAME=VALUE ...] [LAUNCH flags ...] [LABELS ...]): real ranks under
# commrun.
function(comm_job_test name ranks target)
  cmake_parse_arguments(PARSE_ARGV 3 job "" "" "ARGS;ENV;LAUNCH;LABELS")
  comm_test(job.${name} COMMAND commrun -n ${ranks} ${job_LAUNCH} $<TARGET_FILE:${target}> ${job_ARGS}
            ENV ${job_ENV} LABELS job ${job_LABELS})
  if(threads IN_LIST job_LABELS)
    add_dependencies(threaded_jobs ${target})
  endif()
endfunction()

# comm_script_tests(PREFIX SCRIPT): each function test_NAME of a script on launch/harness.sh is the test PREFIX.NAME.
# One whose name ends in _tcp gets the label `network`.
function(comm_script_tests prefix script)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
  file(STRINGS ${script} functions REGEX "^test_[a-z0-9_]+\\(\\)")
  foreach(function ${functions})
    string(REGEX REPLACE "^test_|\\(.*" "" name ${function})
    set(labels job)
    if(name MATCHES "_tcp$")
      list(APPEND labels network)
    endif()
    comm_test(${prefix}.${name} LABELS ${labels}
              COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/${script} $<TARGET_FILE_DIR:commrun> ${name})
  endforeach()
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
