# Run with -P. Writes OUTPUT, which defines EmbeddedSchemas() from the JSON files in FOLDER.
file(GLOB files ${FOLDER}/*.json)
set(entries "")
foreach(file IN LISTS files)
  get_filename_component(name ${file} NAME_WE)
  file(READ ${file} text)
  string(APPEND entries "    {\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"analyzer/cli/embedded_schemas.h\"

std::span<const tracegraph::cli::EmbeddedFile> tracegraph::cli::EmbeddedSchemas() {
  static constexpr EmbeddedFile kFiles[] = {
${entries}  };
  return kFiles;
}
")
