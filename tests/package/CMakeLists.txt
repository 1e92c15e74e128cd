set(check ${CMAKE_CURRENT_SOURCE_DIR}/check)
set(environment CC=${CMAKE_C_COMPILER})

# An instrumented library cannot be linked into a plain program.
if(NOT COMM_SANITIZE AND NOT COMM_COVERAGE)
  comm_test(package.install COMMAND ${check} install ${PROJECT_BINARY_DIR} LABELS package)
  set_tests_properties(package.install PROPERTIES FIXTURES_SETUP installed)

  get_property(tools GLOBAL PROPERTY COMM_TOOLS)
  set(tools_arguments ${PROJECT_VERSION} ${tools})
  foreach(part symbols cmake pkgconfig mpi tools)
    comm_test(package.${part} COMMAND ${check} ${part} ${PROJECT_BINARY_DIR} ${${part}_arguments}
              ENV ${environment} LABELS package)
    set_tests_properties(package.${part} PROPERTIES FIXTURES_REQUIRED installed)
  endforeach()
endif()

comm_test(tool.info COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/info $<TARGET_FILE:comm-info> ${PROJECT_SOURCE_DIR}/docs/settings.md
          LABELS network)
