comm_job_program(traffic traffic.c)

foreach(mode am get put)
  comm_job_test(lanes.${mode} 4 job_traffic ARGS NAMES=lo,lo ENV COMM_LANES=lo,lo COMM_RNDV_MODE=${mode})
endforeach()

foreach(case pairing one_subnet no_lane fragments put get resets sole_link)
  comm_test(hosts.${case} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run $<TARGET_FILE:job_traffic> ${case} LABELS network)
endforeach()

comm_job_program(hosts crowd.c)
set(cases stopped mtu_hole mtu_hole_beside_a_link)
# A sanitizer would make 64 ranks too slow and too large.
if(NOT COMM_SANITIZE)
  list(APPEND cases crowd)
endif()
foreach(case ${cases})
  comm_test(hosts.${case} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/many $<TARGET_FILE:job_hosts> ${case} LABELS network)
endforeach()
