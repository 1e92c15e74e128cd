comm_unit_test(bootstrap_oob oob.c)
comm_job_program(life life.c)
add_executable(job_cards cards.c)
target_include_directories(job_cards PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(job_cards PRIVATE comm_internal)

if(TARGET with_mpi)
  comm_job_program(beside_mpi beside_mpi.c)
  target_link_libraries(job_beside_mpi PRIVATE PkgConfig::OPEN_MPI)
endif()

# Every function test_NAME in these scripts is a test.
foreach(script commrun jobs)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script}.sh)
  file(STRINGS ${script}.sh functions REGEX "^test_[a-z0-9_]+\\(\\)")
  foreach(function ${functions})
    string(REGEX REPLACE "^test_|\\(.*" "" name ${function})
    comm_test(launch.${script}.${name} LABELS job
              COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/${script}.sh $<TARGET_FILE_DIR:commrun> ${name})
  endforeach()
endforeach()
