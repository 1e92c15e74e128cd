comm_unit_test(bootstrap_oob oob.c)
comm_job_program(life life.c)
add_executable(job_cards cards.c)
target_include_directories(job_cards PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(job_cards PRIVATE comm_internal)

if(TARGET with_mpi)
  comm_job_program(beside_mpi beside_mpi.c)
  target_link_libraries(job_beside_mpi PRIVATE PkgConfig::OPEN_MPI)
endif()

comm_script_tests(launch.commrun commrun.sh)
comm_script_tests(launch.jobs jobs.sh)
