find_package(absl REQUIRED)
find_package(simdjson REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(ZLIB REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)
find_path(ZSTD_INCLUDE_DIR zstd.h REQUIRED)

# One library a folder. Each may use only those before it.
function(analyzer_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(tracegraph_${name} STATIC ${sources})
  target_link_libraries(tracegraph_${name} PUBLIC ${ARGN})
endfunction()

analyzer_layer(trace tracegraph_schema spdlog::spdlog absl::flat_hash_map absl::flat_hash_set absl::status absl::statusor absl::strings)
analyzer_layer(read tracegraph_trace simdjson::simdjson SQLite::SQLite3 ZLIB::ZLIB ${ZSTD_LIBRARY})
target_include_directories(tracegraph_read SYSTEM PRIVATE ${ZSTD_INCLUDE_DIR})
target_compile_options(tracegraph_read PRIVATE $<$<CONFIG:Release>:-O3>)
analyzer_layer(link tracegraph_trace)
analyzer_layer(analysis tracegraph_link)
analyzer_layer(evidence tracegraph_analysis nlohmann_json::nlohmann_json)
analyzer_layer(render tracegraph_evidence)
analyzer_layer(cli tracegraph_render tracegraph_read ${CMAKE_DL_LIBS})

file(GLOB schemas CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/schema/json/*.json)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded_schemas.cc)
add_custom_command(OUTPUT ${embedded} DEPENDS ${schemas} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}/schema/json -DOUTPUT=${embedded}
          -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
target_sources(tracegraph_cli PRIVATE ${embedded})

add_executable(tracegraph cli/main.cc)
target_link_libraries(tracegraph PRIVATE tracegraph_cli CLI11::CLI11)
set_target_properties(tracegraph PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
