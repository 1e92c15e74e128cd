comm_unit_test(device device.c quirks.c fixture.c LABELS network)
comm_unit_test(topology topology.c)
comm_unit_test(nic nic.c)
comm_unit_test(listener listener.c listener_address.c)

add_executable(transport_reach reach.c)
target_link_libraries(transport_reach PRIVATE comm_internal)
comm_test(hosts.reach LABELS hosts network
          COMMAND ${PROJECT_SOURCE_DIR}/scripts/two-hosts
                  "0,a=eth0,b=ib0,launcher 0,twin,a=docker0,b=docker0 0,a=none,b=lonely 0,subnet=0,a=eth1,b=ib1"
                  ${CMAKE_CURRENT_SOURCE_DIR}/reach.sh $<TARGET_FILE:transport_reach>)
foreach(case bridge narrowed undriven)
  comm_test(hosts.${case} LABELS hosts network
            COMMAND ${PROJECT_SOURCE_DIR}/scripts/two-hosts "0,launcher 0" ${CMAKE_CURRENT_SOURCE_DIR}/${case}.sh
                    $<TARGET_FILE:transport_reach>)
endforeach()
