find_package(benchmark REQUIRED)

add_executable(bench_read read.cc)
target_link_libraries(bench_read PRIVATE tracegraph_read benchmark::benchmark_main)
target_compile_options(bench_read PRIVATE -O3)  # As the readers are.

add_executable(bench_peak peak.c)

if(TARGET tracegraph_inject)
  add_executable(bench_million million.c)
  target_link_libraries(bench_million PRIVATE tracegraph_cuda_headers ${CMAKE_DL_LIBS})
  add_executable(bench_ranges ranges.cc)
  target_link_libraries(bench_ranges PRIVATE tracegraph_cuda_headers benchmark::benchmark_main ${CMAKE_DL_LIBS})
endif()
