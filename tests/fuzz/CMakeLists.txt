# Only scripts/fuzz builds these, with clang.
foreach(target frames addresses keys settings)
  add_executable(fuzz_${target} EXCLUDE_FROM_ALL ${target}.c)
  target_link_libraries(fuzz_${target} PRIVATE comm_tour)
  target_link_options(fuzz_${target} PRIVATE -fsanitize=fuzzer)
endforeach()
target_link_options(fuzz_frames PRIVATE LINKER:--wrap=channel_deliver)
