add_library(comm_tour STATIC tour.c)
target_link_libraries(comm_tour PUBLIC comm_sim)

foreach(program kills chaos silence process reports)
  comm_job_program(${program} ${program}.c)
endforeach()
comm_script_tests(failure jobs.sh)

# A copy of the simulator whose own allocations get past the wrappers.
set(spared ${CMAKE_CURRENT_BINARY_DIR}/libspared_sim.a)
add_custom_command(OUTPUT ${spared} DEPENDS comm_sim VERBATIM
  COMMAND ${CMAKE_OBJCOPY} --redefine-sym calloc=__real_calloc --redefine-sym map_put=spared_map_put
          $<TARGET_FILE:comm_sim> ${spared})
add_executable(test_memory memory.c tour.c ${spared})
target_include_directories(test_memory PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(test_memory PRIVATE ${spared} comm_internal PkgConfig::CRITERION)
foreach(function malloc calloc realloc aligned_alloc strdup free)
  target_link_options(test_memory PRIVATE LINKER:--wrap=${function})
endforeach()
comm_test(unit.memory COMMAND test_memory --jobs 1 LABELS unit)
