file(GLOB schema_sources CONFIGURE_DEPENDS *.cc)
add_library(tracegraph_schema STATIC ${schema_sources})
compile_in_batches(tracegraph_schema)
set_target_properties(tracegraph_schema PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
