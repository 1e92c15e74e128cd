add_executable(comm-offloadd main.c service.c children.c worker.c setup.c plugins.c domain.c
                             ${PROJECT_SOURCE_DIR}/src/offload/spawn.c)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(comm-offloadd PRIVATE OFFLOAD_BIN_TO_LIB="${bin_to_lib}")
target_include_directories(comm-offloadd PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(comm-offloadd PRIVATE comm::comm Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(comm-offloadd comm_plugin_collectives comm_plugin_remote)

comm_install_tool(comm-offloadd)
