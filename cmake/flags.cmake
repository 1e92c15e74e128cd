# How everything is compiled. All of it is scoped to this project's folders, so a parent project sees none of it.

option(COMM_WERROR "Treat warnings as errors" OFF)
option(COMM_COVERAGE "Record which lines run, for gcov" OFF)
set(COMM_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize: address,undefined or thread")

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
  endif()
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# UCX and PMIx are often installed off the loader's path.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

add_compile_definitions(_GNU_SOURCE COMM_VERSION_STRING="${PROJECT_VERSION}")
# A parent project that names no build type still gets a fast library.
add_compile_options(-Wall -Wextra -Wconversion $<$<CONFIG:>:-O2>)

if(COMM_WERROR)
  add_compile_options(-Werror)
endif()
if(COMM_SANITIZE)
  add_compile_options(-fsanitize=${COMM_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -O1 -g1 -UNDEBUG)
  add_link_options(-fsanitize=${COMM_SANITIZE})
endif()
if(COMM_COVERAGE)
  add_compile_options(--coverage -fprofile-update=atomic -Og)
  add_link_options(--coverage)
endif()
