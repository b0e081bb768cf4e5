# Run with -P. Writes OUTPUT, which defines the viewer's style and script from the files in FOLDER, and DAGRE's text.
#
# A page that opens from disk cannot import, so the modules are joined into one, with main.js last. They must therefore
# not share a top-level name, nor use each other's constants outside a function.
file(GLOB modules ${FOLDER}/*.js)
list(REMOVE_ITEM modules ${FOLDER}/main.js)
set(script "")
foreach(module IN LISTS modules ITEMS ${FOLDER}/main.js)
  file(READ ${module} text)
  string(REGEX REPLACE "\nimport [^;]*;" "" text "\n${text}")
  string(REPLACE "\nexport " "\n" text "${text}")
  string(APPEND script "${text}")
endforeach()
file(READ ${FOLDER}/viewer.css style)
set(dagre "")
if(DAGRE)
  file(READ ${DAGRE} dagre)
endif()
file(WRITE ${OUTPUT} "#include \"analyzer/render/embedded_viewer.h\"

using namespace std::string_view_literals;
const std::string_view tracegraph::kViewerStyle = R\"embedded(${style})embedded\"sv;
const std::string_view tracegraph::kViewerScript = R\"embedded(${script})embedded\"sv;
const std::string_view tracegraph::kDagreScript = R\"embedded(${dagre})embedded\"sv;
")
