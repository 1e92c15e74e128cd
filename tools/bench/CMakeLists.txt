add_executable(comm-bench main.c options.c bench.c messages.c collectives.c programs.c remote.c progress.c
                          computing.c join.c offload.c)
target_link_libraries(comm-bench PRIVATE comm::offload Threads::Threads m)
add_dependencies(comm-bench comm-offloadd)

comm_install_tool(comm-bench)
