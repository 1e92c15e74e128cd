cmake_minimum_required(VERSION 3.21)
project(comm VERSION 1.0.0 LANGUAGES C DESCRIPTION "Communication runtime for HPC programs")

include(GNUInstallDirs)
include(cmake/flags.cmake)
include(cmake/library.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(UCX REQUIRED IMPORTED_TARGET ucx>=1.13)
pkg_check_modules(PMIX REQUIRED IMPORTED_TARGET pmix>=4.2)

add_subdirectory(src)
add_subdirectory(tools)
include(cmake/install.cmake)

if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(examples)
  option(BUILD_TESTING "Build the tests, which need Criterion" ON)
  if(BUILD_TESTING)
    enable_testing()
    add_subdirectory(tests)
  endif()
endif()
