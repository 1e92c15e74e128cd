# find_package(comm) gives comm::comm, the same as an archive in comm::comm_static, and the tools, as comm::commrun.
include("${CMAKE_CURRENT_LIST_DIR}/commTargets.cmake")
