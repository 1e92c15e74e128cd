# It needs only the analysis, and so runs where UCX and PMIx do not.
set(src ${PROJECT_SOURCE_DIR}/src)
add_executable(comm-top main.c ask.c find.c view.c ${src}/base/text.c ${src}/inspect/diagnosis.c ${src}/inspect/report.c
                        ${src}/inspect/snapshot.c)
target_include_directories(comm-top PRIVATE ${src} $<TARGET_PROPERTY:comm::comm,INTERFACE_INCLUDE_DIRECTORIES>)
comm_install_tool(comm-top)
