# find_package(comm) gives comm::comm, the same as an archive in comm::comm_static, and the tools, as comm::commrun.
# The offload library is comm::offload, or comm::offload_static.
include("${CMAKE_CURRENT_LIST_DIR}/commTargets.cmake")
