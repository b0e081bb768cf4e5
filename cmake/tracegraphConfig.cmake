# find_package(tracegraph) defines tracegraph::probe, for <tracegraph/probe.h>, and tracegraph::tracegraph, the command.
if(TARGET tracegraph::probe)
  return()
endif()
get_filename_component(tracegraph_PREFIX ${CMAKE_CURRENT_LIST_DIR}/../../.. ABSOLUTE)

# A program should see one NVTX, so the toolkit's headers win over the copy that is installed with the probe's.
find_path(tracegraph_NVTX_DIR nvtx3/nvToolsExt.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES}
          PATHS ${tracegraph_PREFIX}/include/tracegraph/nvtx)
if(NOT tracegraph_NVTX_DIR)
  set(tracegraph_FOUND FALSE)
  set(tracegraph_NOT_FOUND_MESSAGE "tracegraph/probe.h needs NVTX 3's headers: set tracegraph_NVTX_DIR")
  return()
endif()

add_library(tracegraph::probe INTERFACE IMPORTED)
target_include_directories(tracegraph::probe INTERFACE ${tracegraph_PREFIX}/include ${tracegraph_NVTX_DIR})
target_link_libraries(tracegraph::probe INTERFACE ${CMAKE_DL_LIBS})

add_executable(tracegraph::tracegraph IMPORTED)
set_target_properties(tracegraph::tracegraph PROPERTIES IMPORTED_LOCATION ${tracegraph_PREFIX}/bin/tracegraph)
