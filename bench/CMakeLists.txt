find_package(benchmark REQUIRED)

add_executable(bench_read read.cc inputs.cc)
compile_in_batches(bench_read)
target_link_libraries(bench_read PRIVATE tracegraph_read benchmark::benchmark)
target_compile_definitions(bench_read PRIVATE DIGEST_FIXTURE="${PROJECT_SOURCE_DIR}/tests/fixtures/v1/ranks.digest.jsonl")
target_compile_options(bench_read PRIVATE -O3)  # As the readers are.

add_executable(bench_peak peak.c)

if(TARGET tracegraph_inject)
  add_executable(bench_million million.c)
  target_link_libraries(bench_million PRIVATE tracegraph_cuda_headers ${CMAKE_DL_LIBS})
  add_executable(bench_ranges ranges.cc)
  target_link_libraries(bench_ranges PRIVATE tracegraph_cuda_headers benchmark::benchmark_main ${CMAKE_DL_LIBS})
  add_executable(bench_buffers buffers.cc)
  target_link_libraries(bench_buffers PRIVATE tracegraph_cuda_headers benchmark::benchmark ${CMAKE_DL_LIBS})
  set_target_properties(bench_buffers PROPERTIES ENABLE_EXPORTS ON)
  add_dependencies(bench_buffers standin_plain_13.0)
endif()
