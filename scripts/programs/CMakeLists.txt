# The program that `tracegraph doctor` captures. It opens the driver at run time, so it needs no nvcc.
add_executable(tracegraph-check check.c)
target_link_libraries(tracegraph-check PRIVATE tracegraph_cuda_headers ${CMAKE_DL_LIBS})
set_target_properties(tracegraph-check PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_executable(tracegraph-demo train.cc cpu_backend.cc)
target_link_libraries(tracegraph-demo PRIVATE tracegraph_probe)
set_target_properties(tracegraph-demo PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(TRACEGRAPH_HAS_NVCC)
  # Its own library, so that it sees the headers of nvcc's toolkit and not the ones above.
  add_library(tracegraph_demo_cuda STATIC cuda_backend.cu)
  target_link_libraries(tracegraph-demo PRIVATE tracegraph_demo_cuda)
  target_compile_definitions(tracegraph-demo PRIVATE DEMO_HAS_CUDA)
endif()
