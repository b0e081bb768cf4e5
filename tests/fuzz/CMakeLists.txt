add_library(fuzz_targets STATIC readers.cc names.cc)
compile_in_batches(fuzz_targets)
target_link_libraries(fuzz_targets PUBLIC tracegraph_render tracegraph_export tracegraph_engine)

if(TRACEGRAPH_FUZZ)
  add_executable(fuzz main.cc)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
else()
  target_compile_options(fuzz_targets PRIVATE -O0)
  add_library(fuzz OBJECT main.cc)  # So that it is compiled and linted without libFuzzer too.
endif()
target_link_libraries(fuzz PRIVATE fuzz_targets)
