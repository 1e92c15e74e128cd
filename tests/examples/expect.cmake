# Runs RUN, and fails unless it ends with STATUS and its output matches PATTERN. CTest can check only one of the two.
execute_process(COMMAND ${RUN} RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
if(NOT status STREQUAL STATUS OR NOT output MATCHES "${PATTERN}")
  message(FATAL_ERROR "wanted status ${STATUS} and '${PATTERN}', got status ${status} and:\n${output}")
endif()
