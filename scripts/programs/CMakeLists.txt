# The program that `tracegraph doctor` captures. It opens the driver at run time, so it needs no nvcc.
add_executable(tracegraph-check check.c)
target_link_libraries(tracegraph-check PRIVATE tracegraph_cuda_headers ${CMAKE_DL_LIBS})
set_target_properties(tracegraph-check PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_library(tracegraph_demo_host OBJECT train.cc cpu_backend.cc)
target_link_libraries(tracegraph_demo_host PUBLIC tracegraph_probe)
target_compile_options(tracegraph_demo_host PRIVATE -g)  # So that findings name its lines.
add_executable(tracegraph-demo)
target_link_libraries(tracegraph-demo PRIVATE tracegraph_demo_host)
set_target_properties(tracegraph-demo PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_custom_target(gpu_check_programs DEPENDS tracegraph-demo)
if(TRACEGRAPH_HAS_NVCC)
  # Its own library, so that it sees the headers of nvcc's toolkit and not the ones above.
  add_library(tracegraph_demo_cuda STATIC cuda_backend.cu)
  target_compile_options(tracegraph_demo_cuda PRIVATE -g)
  target_link_libraries(tracegraph-demo PRIVATE tracegraph_demo_cuda)
  target_compile_definitions(tracegraph_demo_host PRIVATE DEMO_HAS_CUDA)

  add_library(tracegraph_scenarios OBJECT scenarios.cu)
  add_executable(tracegraph-scenarios)
  target_link_libraries(tracegraph-scenarios PRIVATE tracegraph_scenarios Threads::Threads ${CMAKE_DL_LIBS})
  set_target_properties(tracegraph-scenarios PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  add_dependencies(gpu_check_programs tracegraph-scenarios)
endif()

# What scripts/gpu-check puts beside an installation.
set(gpu_check COMPONENT gpu-check EXCLUDE_FROM_ALL)
install(PROGRAMS ../gpu_check/gpu-check DESTINATION . ${gpu_check})
install(DIRECTORY ../gpu_check DESTINATION . ${gpu_check} FILES_MATCHING PATTERN *.py PATTERN __pycache__ EXCLUDE)
if(TRACEGRAPH_HAS_NVCC)
  # They run on another machine, whose C++ library may be older.
  foreach(program IN ITEMS tracegraph-demo tracegraph-scenarios)
    target_link_options(${program} PRIVATE -static-libstdc++ -static-libgcc)
    install(TARGETS ${program} DESTINATION gpu_check/bin ${gpu_check})
  endforeach()
endif()
