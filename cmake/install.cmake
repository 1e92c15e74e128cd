# What is installed besides libraries and tools, and the Debian package of it all.

include(CMakePackageConfigHelpers)

install(DIRECTORY include/comm TYPE INCLUDE)
install(DIRECTORY docs/ TYPE DOC)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/comm)
install(EXPORT comm NAMESPACE comm:: FILE commTargets.cmake DESTINATION ${config_folder})
write_basic_package_version_file(commConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/commConfig.cmake ${PROJECT_BINARY_DIR}/commConfigVersion.cmake DESTINATION ${config_folder})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_NAME libcomm)
  set(CPACK_PACKAGE_CONTACT "The libcomm developers")
  set(CPACK_PACKAGE_DESCRIPTION "Tagged messages, remote memory and collectives on UCX and PMIx, with a launcher.")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libs)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
  # Only static linking needs these.
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libucx-dev, libpmix-dev, libhwloc-dev")
  include(CPack)
endif()
