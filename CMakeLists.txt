cmake_minimum_required(VERSION 3.22)
project(tracegraph VERSION 0.1.0 LANGUAGES C CXX)

option(TRACEGRAPH_INJECT "Build the capture library, where CUDA 13's headers are found" ON)
option(TRACEGRAPH_TESTS "Build the tests and benchmarks" OFF)
option(TRACEGRAPH_CARRY_LIBRARIES "Install the command's shared libraries with it, so that it needs only the C library" ON)
option(TRACEGRAPH_MANYLINUX "Link libstdc++ and spdlog into the command, for systems with an old libstdc++" OFF)
option(TRACEGRAPH_FUZZ "Build the fuzzer, with Clang, under ASan and UBSan" OFF)
option(TRACEGRAPH_BATCHES "Compile sources in batches, which takes a third of the time" ON)
option(TRACEGRAPH_WERROR "Treat warnings as errors" OFF)
set(TRACEGRAPH_DEPS ${PROJECT_BINARY_DIR}/deps CACHE PATH "Where scripts/setup put the packages it fetched")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)  # NVTX's payload header does not compile as C23.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_C_COMPILER_LAUNCHER ${CCACHE})
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

set(warnings -Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${TRACEGRAPH_WERROR}>:-Werror>)
# GCC 12 reports overlaps inside std::string, and reads of an empty std::optional, that cannot happen.
list(APPEND warnings $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict> $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${warnings}>")
if(TRACEGRAPH_FUZZ)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_compile_options(${sanitizers} -fsanitize=fuzzer-no-link -O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS
                      -Wno-deprecated-declarations)  # libstdc++ 12 uses what it has itself deprecated.
  add_link_options(${sanitizers})
endif()
add_link_options(LINKER:--build-id)  # Source lines need one, and conda-forge's compilers leave it out.
add_compile_definitions(TRACEGRAPH_VERSION="${PROJECT_VERSION}")
include_directories(${PROJECT_SOURCE_DIR})

# Most of a source's compile time goes to the headers of its libraries, so a target's sources are compiled in batches.
# Their private names must therefore differ.
function(compile_in_batches target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${TRACEGRAPH_BATCHES} UNITY_BUILD_BATCH_SIZE 14)
endfunction()

find_package(Threads REQUIRED)
find_package(spdlog REQUIRED)
include(cmake/Cuda.cmake)

add_subdirectory(schema)
add_subdirectory(analyzer)
if(TARGET tracegraph_cuda_headers)
  add_subdirectory(inject)
  add_subdirectory(scripts/programs)
endif()
include(cmake/Install.cmake)
if(TRACEGRAPH_TESTS OR TRACEGRAPH_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
if(TRACEGRAPH_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
