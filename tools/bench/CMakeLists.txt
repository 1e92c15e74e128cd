add_executable(comm-bench main.c options.c bench.c messages.c collectives.c programs.c remote.c progress.c)
target_link_libraries(comm-bench PRIVATE comm::comm Threads::Threads m)

comm_install_tool(comm-bench)
