set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS calls.awk calls.txt abi/constants.awk abi/constants.txt)
pkg_get_variable(ucx_folder ucx libdir)
find_library(UCM_LIBRARY ucm HINTS ${ucx_folder} REQUIRED)

# add_mpi_library(NAME SOVERSION ABI FOLDER COLUMN): libNAME.so, as comm::NAME, from the source and abi/ABI. It and its
# headers go in comm/FOLDER, where they hide no other MPI. COLUMN is the ABI's in the table of constants.
function(add_mpi_library name soversion abi folder column)
  set(target comm_${name})
  set(folder comm/${folder})
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/${abi})
  set(headers ${PROJECT_BINARY_DIR}/include/${folder})

  # Made while configuring, so that clang-tidy needs no build. Copying keeps the time of a file that has not changed.
  file(MAKE_DIRECTORY ${generated}/new ${headers})
  execute_process(COMMAND awk -v abi=${abi} -v folder=${generated}/new -f calls.awk calls.txt
                  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND awk -v column=${column} -f abi/constants.awk abi/constants.txt
                  OUTPUT_FILE ${generated}/new/mpi_constants.h
                  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMAND_ERROR_IS_FATAL ANY)
  foreach(file calls.h entries.c)
    configure_file(${generated}/new/${file} ${generated} COPYONLY)
  endforeach()
  foreach(file abi/mpi.h abi/${abi}/mpi_types.h ${generated}/new/mpi_calls.h ${generated}/new/mpi_constants.h)
    configure_file(${file} ${headers} COPYONLY)
  endforeach()

  file(GLOB sources CONFIGURE_DEPENDS */*.c abi/${abi}/*.c)
  add_library(${target} SHARED ${sources} ${generated}/entries.c)
  add_library(comm::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} EXPORT_NAME ${name} SOVERSION ${soversion}
                                             LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${folder}
                                             C_VISIBILITY_PRESET hidden INSTALL_RPATH $ORIGIN/../..)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${headers}>
                                              $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/${folder}>
                                       PRIVATE ${PROJECT_SOURCE_DIR}/src abi/${abi} ${generated})
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  set_source_files_properties(${generated}/entries.c PROPERTIES COMPILE_OPTIONS "-Wno-unused-parameter;-g1")

  # A program's DT_RPATH also serves the indirect dependencies of a preloaded library, and could mix two builds of UCX.
  # It does not serve the direct ones of a library that has a DT_RUNPATH, so this one names them all.
  target_link_options(${target} PRIVATE LINKER:--no-as-needed,--enable-new-dtags,-z,nodelete)
  target_link_libraries(${target} PRIVATE comm PkgConfig::UCX ${UCM_LIBRARY} PkgConfig::PMIX PkgConfig::HWLOC
                                          Threads::Threads m)
  add_dependencies(comm_libraries ${target})
  install(TARGETS ${target} EXPORT comm LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/${folder})
  install(DIRECTORY ${headers}/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/${folder})
  string(REPLACE _ - package ${target})
  comm_install_pkgconfig(${package} mpi.pc.in)
endfunction()

# The fast paths save a jump in each call of libcomm's, and fill a status with four plain stores.
set_source_files_properties(pt2pt/fast.c rma/fast.c request/plain.c PROPERTIES COMPILE_OPTIONS "-fno-plt;-fno-tree-slp-vectorize")
add_mpi_library(mpi 12 mpich mpich 2)
add_mpi_library(mpi_abi 1 standard abi 3)
# Or clang-tidy would read every file twice.
set_target_properties(comm_mpi_abi PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

# The sanitizers would only see the same source again.
if(COMM_SANITIZE)
  set_target_properties(comm_mpi_abi PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

# Debian's programs ask for it by this name.
add_custom_command(TARGET comm_mpi POST_BUILD
                   COMMAND ${CMAKE_COMMAND} -E create_symlink libmpi.so.12 $<TARGET_FILE_DIR:comm_mpi>/libmpich.so.12)
install(FILES $<TARGET_FILE_DIR:comm_mpi>/libmpich.so.12 DESTINATION ${CMAKE_INSTALL_LIBDIR}/comm/mpich)
