file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})

# comm_install_tool(TARGET): installs the program, able to run from a moved prefix, and the TARGET.1 beside its
# CMakeLists.txt. tests/package then checks its --help, --version, man page and answer to a bad flag.
function(comm_install_tool target)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
  add_executable(comm::${target} ALIAS ${target})
  install(TARGETS ${target} EXPORT comm)
  install(FILES ${target}.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  set_property(GLOBAL APPEND PROPERTY COMM_TOOLS ${target})
endfunction()

file(GLOB tools CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(tool ${tools})
  get_filename_component(folder ${tool} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
