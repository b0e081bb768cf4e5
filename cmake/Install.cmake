# An installation has the layout of the build folder. Its parts find each other by relative paths, so it can be moved.
include(CMakePackageConfigHelpers)

install(TARGETS tracegraph DESTINATION bin)
if(TRACEGRAPH_CARRY_LIBRARIES)
  # Unlike a RUNPATH, an RPATH also serves the libraries that these libraries need.
  # It is not left to CMake to change, since the room that CMake leaves for that means "the current folder" to the loader.
  set(rpath "$ORIGIN/../lib/tracegraph")
  set_target_properties(tracegraph PROPERTIES INSTALL_RPATH ${rpath} BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
  target_link_options(tracegraph PRIVATE LINKER:--disable-new-dtags)
  set(left_to_the_system "^ld-linux" "^lib(c|m|dl|rt|pthread)[.]so")
  if(TRACEGRAPH_MANYLINUX)
    list(APPEND left_to_the_system "^lib(stdc[+][+]|gcc_s)[.]so")
  endif()
  # Each library is copied once, under the name that the loader asks for, since a wheel cannot hold links.
  install(CODE "
    if(POLICY CMP0207)
      cmake_policy(SET CMP0207 NEW)
    endif()
    set(left_to_the_system [[${left_to_the_system}]])
    file(GET_RUNTIME_DEPENDENCIES EXECUTABLES [[$<TARGET_FILE:tracegraph>]] RESOLVED_DEPENDENCIES_VAR carried
         PRE_EXCLUDE_REGEXES \${left_to_the_system})
    foreach(library IN LISTS carried)
      cmake_path(GET library FILENAME name)
      file(REAL_PATH \"\${library}\" library)
      file(INSTALL \"\${library}\" DESTINATION \"\${CMAKE_INSTALL_PREFIX}/lib/tracegraph\" RENAME \"\${name}\")
    endforeach()
    file(RPATH_SET FILE \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/bin/tracegraph\" NEW_RPATH [[${rpath}]])")
endif()

# The licence notices of the libraries that are carried, and of those that are compiled in.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
foreach(header IN ITEMS absl/base/config.h boost/version.hpp CLI/CLI.hpp fmt/format.h nlohmann/json.hpp simdjson.h spdlog/spdlog.h)
  string(MAKE_C_IDENTIFIER HEADER_${header} found)
  find_file(${found} ${header})
  list(APPEND compiled_in $<$<BOOL:${${found}}>:${${found}}>)
endforeach()
install(CODE "
  set(notices \"\${CMAKE_INSTALL_PREFIX}/share/doc/tracegraph/third-party-notices.txt\")
  set(compiled_in [[${compiled_in}]])
  file(MAKE_DIRECTORY \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/share/doc/tracegraph\")
  execute_process(COMMAND [[${Python3_EXECUTABLE}]] -X utf8 [[${PROJECT_SOURCE_DIR}/scripts/notices.py]] \${compiled_in} \${carried}
                  OUTPUT_FILE \"\$ENV{DESTDIR}\${notices}\" COMMAND_ERROR_IS_FATAL ANY)
  list(APPEND CMAKE_INSTALL_MANIFEST_FILES \"\${notices}\")")

add_custom_target(shipped DEPENDS tracegraph)
if(TARGET tracegraph_inject)
  add_dependencies(shipped tracegraph_inject tracegraph-check)
  install(TARGETS tracegraph_inject tracegraph-check DESTINATION lib)
  # conda-forge's compilers add their own folder to every file's RPATH.
  foreach(target IN ITEMS tracegraph_inject tracegraph-check)
    install(CODE "file(RPATH_REMOVE FILE \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/lib/$<TARGET_FILE_NAME:${target}>\")")
  endforeach()
  install(DIRECTORY ${TRACEGRAPH_NVTX_HEADERS} DESTINATION include/tracegraph/nvtx)
endif()
install(DIRECTORY inject/python DESTINATION lib PATTERN __pycache__ EXCLUDE)
install(DIRECTORY inject/include/ DESTINATION include)
install(DIRECTORY docs/ DESTINATION share/doc/tracegraph)

write_basic_package_version_file(tracegraphConfigVersion.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES cmake/tracegraphConfig.cmake ${PROJECT_BINARY_DIR}/tracegraphConfigVersion.cmake
        DESTINATION lib/cmake/tracegraph)

set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ${TRACEGRAPH_MANYLINUX})
set(CPACK_PACKAGE_FILE_NAME tracegraph-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Says where one step of a GPU program spent its time and memory")
include(CPack)
