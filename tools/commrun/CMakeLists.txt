pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc>=2)

add_executable(commrun main.c binding.c flags.c hosts.c job.c options.c output.c quirks.c server.c spawn.c terminal.c)
target_include_directories(commrun PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_compile_options(commrun PRIVATE -Wconversion)
target_link_libraries(commrun PRIVATE PkgConfig::PMIX PkgConfig::HWLOC Threads::Threads ${CMAKE_DL_LIBS})

comm_install_tool(commrun)
