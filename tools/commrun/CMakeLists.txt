pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc>=2)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(commrun ${sources})
target_compile_definitions(commrun PRIVATE COMMRUN_BIN_TO_LIB="${bin_to_lib}")
target_include_directories(commrun PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_compile_options(commrun PRIVATE -Wconversion)
target_link_libraries(commrun PRIVATE PkgConfig::PMIX PkgConfig::HWLOC Threads::Threads ${CMAKE_DL_LIBS})

comm_install_tool(commrun)
