file(GLOB_RECURSE sources CONFIGURE_DEPENDS base/*.c transport/*.c proto/*.c coll/*.c core/*.c)

add_library(comm_objects OBJECT ${sources})
set_target_properties(comm_objects PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(comm_objects PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(comm_objects PRIVATE -Wconversion -fno-semantic-interposition)
target_link_libraries(comm_objects PUBLIC PkgConfig::UCX PkgConfig::PMIX Threads::Threads m)

# Internal names stay visible in this archive, for the tests and the tools.
add_library(comm_internal STATIC $<TARGET_OBJECTS:comm_objects>)
target_link_libraries(comm_internal PUBLIC comm_objects)

add_library(comm SHARED $<TARGET_OBJECTS:comm_objects>)
add_library(comm::comm ALIAS comm)
set_target_properties(comm PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1)
target_include_directories(comm PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(comm PRIVATE PkgConfig::UCX PkgConfig::PMIX Threads::Threads m)
