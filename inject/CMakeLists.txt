file(GLOB_RECURSE inject_sources CONFIGURE_DEPENDS *.cc)
set_property(GLOBAL PROPERTY TRACEGRAPH_INJECT_SOURCES ${inject_sources})

# The tests build the same sources again with sanitizers, through this function.
function(tracegraph_add_inject name)
  get_property(sources GLOBAL PROPERTY TRACEGRAPH_INJECT_SOURCES)
  set(exports ${PROJECT_SOURCE_DIR}/inject/exports.map)
  add_library(${name} MODULE ${sources} ${ARGN})
  compile_in_batches(${name})
  # Headers only: a linked spdlog or fmt would be one more thing for the program's loader to find.
  target_include_directories(${name} SYSTEM PRIVATE
    $<TARGET_PROPERTY:spdlog::spdlog_header_only,INTERFACE_INCLUDE_DIRECTORIES>)
  target_compile_definitions(${name} PRIVATE FMT_HEADER_ONLY SPDLOG_FMT_EXTERNAL SPDLOG_DISABLE_DEFAULT_LOGGER)
  target_link_libraries(${name} PRIVATE tracegraph_cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
  # NVTX closes the library when it lacks an entry point, and its handlers must outlive that.
  target_link_options(${name} PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete LINKER:--gc-sections)
  set_target_properties(${name} PROPERTIES
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON LINK_DEPENDS ${exports} SKIP_BUILD_RPATH ON)
endfunction()

tracegraph_add_inject(tracegraph_inject)
target_link_libraries(tracegraph_inject PRIVATE tracegraph_schema)
target_link_options(tracegraph_inject PRIVATE -static-libstdc++ -static-libgcc LINKER:--no-undefined LINKER:--as-needed)
set_target_properties(tracegraph_inject PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# `run --torch` finds the Python package beside the library.
file(GLOB_RECURSE python_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} python/*.py python/*.typed)
foreach(file IN LISTS python_files)
  configure_file(${file} ${PROJECT_BINARY_DIR}/lib/${file} COPYONLY)
endforeach()

add_library(tracegraph_probe INTERFACE)
target_include_directories(tracegraph_probe INTERFACE include)
target_link_libraries(tracegraph_probe INTERFACE tracegraph_cuda_headers ${CMAKE_DL_LIBS})
