find_package(absl REQUIRED)
find_package(simdjson REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(SQLite3 REQUIRED)
set(SQLITE_TARGET $<IF:$<TARGET_EXISTS:SQLite3::SQLite3>,SQLite3::SQLite3,SQLite::SQLite3>)  # Newer CMakes renamed it.
find_package(ZLIB REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_path(BOOST_MATH_INCLUDE_DIR boost/math/distributions/students_t.hpp REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)
find_path(ZSTD_INCLUDE_DIR zstd.h REQUIRED)

# One library a folder. Each may use only those that it names, and theirs; tests/analyzer/test_layers.py reads this.
function(analyzer_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(tracegraph_${name} STATIC ${sources})
  compile_in_batches(tracegraph_${name})
  target_link_libraries(tracegraph_${name} PUBLIC ${ARGN})
  if(TRACEGRAPH_FUZZ AND NOT name STREQUAL read)
    # Only the readers compare the input's bytes, and tracing the others' comparisons would take most of the time.
    target_compile_options(tracegraph_${name} PRIVATE -fno-sanitize-coverage=trace-cmp,indirect-calls,stack-depth)
  endif()
endfunction()

analyzer_layer(base tracegraph_schema spdlog::spdlog absl::flat_hash_map absl::flat_hash_set absl::status absl::statusor absl::strings)
analyzer_layer(trace tracegraph_base)
analyzer_layer(read tracegraph_trace simdjson::simdjson ${SQLITE_TARGET} ZLIB::ZLIB ${ZSTD_LIBRARY} OpenSSL::Crypto)
target_include_directories(tracegraph_read SYSTEM PRIVATE ${ZSTD_INCLUDE_DIR})
if(NOT TRACEGRAPH_FUZZ)
  target_compile_options(tracegraph_read PRIVATE $<$<CONFIG:Release>:-O3>)
endif()
analyzer_layer(link tracegraph_trace)
analyzer_layer(analysis tracegraph_link)
target_include_directories(tracegraph_analysis SYSTEM PRIVATE ${BOOST_MATH_INCLUDE_DIR})
analyzer_layer(findings tracegraph_analysis)
analyzer_layer(results tracegraph_findings nlohmann_json::nlohmann_json)
analyzer_layer(render tracegraph_results ZLIB::ZLIB)
analyzer_layer(export tracegraph_results)
analyzer_layer(cli tracegraph_render tracegraph_export tracegraph_read ${CMAKE_DL_LIBS})

file(GLOB schemas CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/schema/json/*.json)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded_schemas.cc)
add_custom_command(OUTPUT ${embedded} DEPENDS ${schemas} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}/schema/json -DOUTPUT=${embedded}
          -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
target_sources(tracegraph_cli PRIVATE ${embedded})

find_file(DAGRE_SCRIPT dagre.js HINTS ${TRACEGRAPH_DEPS}/dagre/xstatic/pkg/dagre/data /usr/share/nodejs/dagre/dist)
set(dagre $<$<BOOL:${DAGRE_SCRIPT}>:${DAGRE_SCRIPT}>)
if(NOT DAGRE_SCRIPT)
  message(WARNING "Without dagre.js, the viewer will not draw the dataflow: run scripts/setup, or set DAGRE_SCRIPT")
endif()
file(GLOB viewer_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/html/*)
set(viewer ${CMAKE_CURRENT_BINARY_DIR}/embedded_viewer.cc)
add_custom_command(OUTPUT ${viewer} DEPENDS ${viewer_sources} ${dagre} ${PROJECT_SOURCE_DIR}/cmake/EmbedViewer.cmake
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}/html -DDAGRE=${dagre} -DOUTPUT=${viewer}
          -P ${PROJECT_SOURCE_DIR}/cmake/EmbedViewer.cmake)
target_sources(tracegraph_render PRIVATE ${viewer})
set_source_files_properties(${embedded} ${viewer} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(tracegraph cli/main.cc)
target_link_libraries(tracegraph PRIVATE tracegraph_cli CLI11::CLI11)
set_target_properties(tracegraph PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
