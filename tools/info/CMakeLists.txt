add_executable(comm-info main.c check.c check_pair.c check_report.c)
target_link_libraries(comm-info PRIVATE comm::comm)
comm_install_tool(comm-info)
