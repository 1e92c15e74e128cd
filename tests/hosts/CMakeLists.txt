comm_job_program(traffic traffic.c)

foreach(mode am get put)
  comm_job_test(lanes.${mode} 4 job_traffic ARGS NAMES=lo,lo ENV COMM_LANES=lo,lo COMM_RNDV_MODE=${mode})
endforeach()

foreach(case pairing one_subnet no_lane fragments put get resets sole_link)
  comm_test(hosts.${case} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run $<TARGET_FILE:job_traffic> ${case} LABELS network)
endforeach()

foreach(case second_address dual_stack on_loopback many_interfaces link_local)
  comm_test(hosts.${case} LABELS network
            COMMAND ${PROJECT_SOURCE_DIR}/scripts/two-hosts 0 ${CMAKE_CURRENT_SOURCE_DIR}/paths
                    $<TARGET_FILE:job_traffic> ${case})
endforeach()
comm_test(hosts.containers LABELS network
          COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/containers $<TARGET_FILE:commrun> $<TARGET_FILE:job_traffic>)

comm_job_program(hosts crowd.c)
set(cases stopped mtu_hole dropped_at_source mtu_hole_beside_a_link)
# A sanitizer would make 64 ranks too slow and too large.
if(NOT COMM_SANITIZE)
  list(APPEND cases crowd)
endif()
foreach(case ${cases})
  comm_test(hosts.${case} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/many $<TARGET_FILE:job_hosts> ${case} LABELS network)
endforeach()
