file(GLOB sources CONFIGURE_DEPENDS *.c)
comm_add_library(comm_offload EXPORT_NAME offload DESCRIPTION "Offload workers for libcomm" SOURCES ${sources}
                 USES comm)

# The library finds comm-offloadd from its own folder. An archive has none, so it leaves one on the program's run path.
file(RELATIVE_PATH lib_to_bin ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_BINDIR})
file(RELATIVE_PATH prefix_to_lib ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(comm_offload_objects PRIVATE OFFLOAD_LIB_TO_BIN="${lib_to_bin}")
target_link_options(comm_offload_static INTERFACE "$<BUILD_INTERFACE:-Wl,-rpath,${CMAKE_LIBRARY_OUTPUT_DIRECTORY}>"
                    "$<INSTALL_INTERFACE:-Wl,-rpath,$<INSTALL_PREFIX>/${prefix_to_lib}>")

# comm_add_plugin(TARGET NAME FOLDER SOURCE...): builds FOLDER/NAME.so.
function(comm_add_plugin target name folder)
  add_library(${target} MODULE ${ARGN})
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${folder}
                                             C_VISIBILITY_PRESET hidden INSTALL_RPATH $ORIGIN/..)
  target_link_libraries(${target} PRIVATE comm::offload)
endfunction()

foreach(name collectives remote)
  comm_add_plugin(comm_plugin_${name} ${name} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/comm-offload plugins/${name}.c)
  target_include_directories(comm_plugin_${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  install(TARGETS comm_plugin_${name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/comm-offload)
endforeach()
