file(GLOB_RECURSE sources CONFIGURE_DEPENDS base/*.c transport/*.c reduce/*.c proto/*.c coll/*.c profile/*.c inspect/*.c core/*.c)

comm_add_library(comm EXPORT_NAME comm DESCRIPTION ${PROJECT_DESCRIPTION} SOURCES ${sources} PACKAGES UCX PMIX HWLOC)

# Internal names stay visible in this archive, for the tests and the tools.
add_library(comm_internal STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:comm_objects>)
target_link_libraries(comm_internal PUBLIC comm_objects)

add_subdirectory(offload)
add_subdirectory(mpi)
