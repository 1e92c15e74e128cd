set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)

# Made while configuring, so that clang-tidy needs no build. A file that has not changed keeps its time.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS calls.awk calls.txt)
file(MAKE_DIRECTORY ${generated}.new/include)
execute_process(COMMAND awk -v folder=${generated}.new -f calls.awk calls.txt
                WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMAND_ERROR_IS_FATAL ANY)
foreach(file include/mpi_calls.h calls.h entries.c mpi-calls.md)
  configure_file(${generated}.new/${file} ${generated}/${file} COPYONLY)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS */*.c abi/mpich/*.c)
set(folder comm/mpich)
set(headers ${PROJECT_BINARY_DIR}/include/${folder})
file(MAKE_DIRECTORY ${headers})
foreach(header abi/mpich/mpi.h abi/mpi_callbacks.h ${generated}/include/mpi_calls.h)
  configure_file(${header} ${headers} COPYONLY)
endforeach()

add_library(comm_mpi SHARED ${sources} ${generated}/entries.c)
add_library(comm::mpi ALIAS comm_mpi)
set_target_properties(comm_mpi PROPERTIES OUTPUT_NAME mpi EXPORT_NAME mpi SOVERSION 12 C_VISIBILITY_PRESET hidden
                                          LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${folder}
                                          INSTALL_RPATH $ORIGIN/../..)
target_include_directories(comm_mpi PUBLIC $<BUILD_INTERFACE:${headers}>
                                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/${folder}>
                                    PRIVATE ${PROJECT_SOURCE_DIR}/src abi/mpich ${generated})
target_compile_options(comm_mpi PRIVATE -fno-semantic-interposition)
set_source_files_properties(${generated}/entries.c PROPERTIES COMPILE_OPTIONS "-Wno-unused-parameter;-g1")

# A program's DT_RPATH also serves the indirect dependencies of a preloaded library, and could mix two builds of UCX. It
# does not serve the direct ones of a library that has a DT_RUNPATH, so this one names them all.
pkg_get_variable(ucx_folder ucx libdir)
find_library(UCM_LIBRARY ucm HINTS ${ucx_folder} REQUIRED)
target_link_options(comm_mpi PRIVATE LINKER:--no-as-needed,--enable-new-dtags,-z,nodelete)
target_link_libraries(comm_mpi PRIVATE comm PkgConfig::UCX ${UCM_LIBRARY} PkgConfig::PMIX PkgConfig::HWLOC
                                       Threads::Threads m)
add_dependencies(comm_libraries comm_mpi)

# Debian's programs ask for it by this name.
add_custom_command(TARGET comm_mpi POST_BUILD
                   COMMAND ${CMAKE_COMMAND} -E create_symlink libmpi.so.12 $<TARGET_FILE_DIR:comm_mpi>/libmpich.so.12)
install(TARGETS comm_mpi EXPORT comm LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/${folder})
install(FILES $<TARGET_FILE_DIR:comm_mpi>/libmpich.so.12 DESTINATION ${CMAKE_INSTALL_LIBDIR}/${folder})
install(DIRECTORY ${headers}/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/${folder})
