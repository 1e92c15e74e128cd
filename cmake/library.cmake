# Builds every shared library and nothing else.
add_custom_target(comm_libraries)

# comm_install_pkgconfig(PACKAGE TEMPLATE): the template may use the caller's variables. The file finds the prefix from its
# own place, so that an installation can be moved.
function(comm_install_pkgconfig package template)
  file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
  file(RELATIVE_PATH relative_libdir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
  file(RELATIVE_PATH relative_includedir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  string(REGEX REPLACE "/$" "" pc_to_prefix ${pc_to_prefix})
  configure_file(${template} ${package}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${package}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

# comm_add_library(TARGET EXPORT_NAME name DESCRIPTION text SOURCES file... [USES library] [PACKAGES prefix...])
#
# Compiles the sources once and makes, for TARGET comm_offload with EXPORT_NAME offload:
#   comm::offload          libcomm-offload.so, installed with comm-offload.pc
#   comm::offload_static   libcomm-offload.a
#   comm_offload_objects   the objects, with internal names reachable, for the project's own tests and tools
# USES is another library made here. PACKAGES are prefixes given to pkg_check_modules.
function(comm_add_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "EXPORT_NAME;DESCRIPTION;USES" "SOURCES;PACKAGES")
  string(REPLACE _ - file ${target})
  set(objects ${target}_objects)
  set(static ${target}_static)
  set(headers $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

  set(private_targets Threads::Threads m ${CMAKE_DL_LIBS})
  set(private_files ${CMAKE_THREAD_LIBS_INIT} m ${CMAKE_DL_LIBS})
  set(private_flags -pthread -lm -ldl)
  foreach(package ${arg_PACKAGES})
    list(PREPEND private_targets PkgConfig::${package})
    list(PREPEND private_files ${${package}_LINK_LIBRARIES})
    list(PREPEND private_flags ${${package}_LDFLAGS})
  endforeach()

  add_library(${objects} OBJECT ${arg_SOURCES})
  # The static library needs machine code to hide names in, so a parent project's link-time optimisation stops here.
  set_target_properties(${objects} PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden
                                              INTERPROCEDURAL_OPTIMIZATION OFF)
  target_include_directories(${objects} PUBLIC ${headers} ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${objects} PRIVATE -fno-semantic-interposition -fno-lto)
  target_link_libraries(${objects} PUBLIC ${arg_USES} ${private_targets})

  set(symbols ${PROJECT_SOURCE_DIR}/cmake/symbols.map)
  add_library(${target} SHARED $<TARGET_OBJECTS:${objects}>)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${file} EXPORT_NAME ${arg_EXPORT_NAME}
                                             VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                                             LINK_DEPENDS ${symbols})
  # It stays loaded after dlclose, since UCX, PMIx and sanitizers keep pointers to its functions.
  target_link_options(${target} PRIVATE LINKER:--version-script=${symbols},-z,nodelete)
  target_link_libraries(${target} PUBLIC ${arg_USES} PRIVATE ${private_targets})

  # Hidden names are still global in an archive, and would clash with a program's own.
  # Once the objects are one, those names can be made local.
  set(merged ${CMAKE_CURRENT_BINARY_DIR}/${file}.o)
  add_custom_command(OUTPUT ${merged}
    COMMAND ${CMAKE_LINKER} -r -o ${merged} $<TARGET_OBJECTS:${objects}>
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${merged}
    DEPENDS ${objects} $<TARGET_OBJECTS:${objects}>
    COMMAND_EXPAND_LISTS VERBATIM)
  add_library(${static} STATIC ${merged})
  set_target_properties(${static} PROPERTIES OUTPUT_NAME ${file} EXPORT_NAME ${arg_EXPORT_NAME}_static
                                             LINKER_LANGUAGE C)
  # By file, so that a program gets the UCX and PMIx that the archive was compiled for.
  target_link_libraries(${static} INTERFACE ${private_files})
  if(arg_USES)
    target_link_libraries(${static} INTERFACE ${arg_USES}_static)
    set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN)
  endif()

  target_include_directories(${target} INTERFACE ${headers})
  target_include_directories(${static} INTERFACE ${headers})
  add_library(comm::${arg_EXPORT_NAME} ALIAS ${target})
  add_library(comm::${arg_EXPORT_NAME}_static ALIAS ${static})
  install(TARGETS ${target} ${static} EXPORT comm)
  add_dependencies(comm_libraries ${target})

  list(JOIN private_flags " " private_flags)
  comm_install_pkgconfig(${file} ${PROJECT_SOURCE_DIR}/cmake/library.pc.in)
endfunction()
