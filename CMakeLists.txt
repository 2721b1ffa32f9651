cmake_minimum_required(VERSION 3.25)
project(Gangway VERSION 0.2.0 LANGUAGES C CXX)

option(GANGWAY_TESTS "Build the tests" ON)
option(GANGWAY_UNITY "Compile a folder's files together" ON)
set(GANGWAY_SANITIZE "" CACHE STRING "Sanitizers for Gangway's own programs, such as address,undefined")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_program(CCACHE ccache)
if(CCACHE)
  # Relative paths let every checkout share one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${CCACHE})
endif()
find_program(MOLD mold)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Boost 1.74 REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL 3.0 REQUIRED)
find_package(SQLite3 3.38 REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw>=0.188)
pkg_check_modules(pmix REQUIRED IMPORTED_TARGET pmix)
pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-8)
pkg_check_modules(toml REQUIRED IMPORTED_TARGET tomlplusplus)

add_library(gangway_options INTERFACE)
target_include_directories(gangway_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(gangway_options INTERFACE _GLIBCXX_ASSERTIONS)
# Omitted members of a designated initializer are meant to take their defaults. g++ 12 reports -Wrestrict and
# -Wmaybe-uninitialized falsely inside std::string, std::optional and std::variant, and -Wsubobject-linkage in
# every .cpp file that a unity file includes.
target_compile_options(gangway_options INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow=local -Wconversion -Wsign-compare -Werror
  -Wno-missing-field-initializers -Wno-restrict -Wno-maybe-uninitialized
  $<$<AND:$<BOOL:${GANGWAY_UNITY}>,$<COMPILE_LANGUAGE:CXX>>:-Wno-subobject-linkage>)
target_link_options(gangway_options INTERFACE LINKER:--as-needed $<$<BOOL:${MOLD}>:-fuse-ld=mold>)
target_link_libraries(gangway_options INTERFACE fmt::fmt Threads::Threads)
if(GANGWAY_SANITIZE)
  # g++ warns that TSan ignores Asio's fences, which could only make it report more.
  target_compile_options(gangway_options INTERFACE
    -fsanitize=${GANGWAY_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
  target_link_options(gangway_options INTERFACE -fsanitize=${GANGWAY_SANITIZE})
endif()

# Sets RESULT to what compiles every .cpp file in the calling folder but main.cpp. Most of the compiler's and the
# linter's time goes into library headers and their templates, so up to 20 files of a folder are one translation unit,
# and a name in an unnamed namespace must be unique in its folder. Larger units would make small edits slow.
# CMake's own unity files name absolute paths, which defeats ccache.
function(gangway_sources result)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  if(sources AND GANGWAY_UNITY)
    cmake_path(RELATIVE_PATH CMAKE_CURRENT_SOURCE_DIR BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE folder)
    list(TRANSFORM sources REPLACE "^.*/" "${folder}/" OUTPUT_VARIABLE lines)
    list(TRANSFORM lines REPLACE ".+" "#include \"\\0\"  // NOLINT(bugprone-suspicious-include)\n")
    list(LENGTH lines count)
    math(EXPR units "(${count} + 19) / 20")
    math(EXPR size "(${count} + ${units} - 1) / ${units}")
    set(sources "")
    foreach(unit RANGE 1 ${units})
      math(EXPR first "(${unit} - 1) * ${size}")
      list(SUBLIST lines ${first} ${size} part)
      list(JOIN part "" text)
      file(CONFIGURE OUTPUT unity${unit}.cpp CONTENT "${text}")
      list(APPEND sources ${CMAKE_CURRENT_BINARY_DIR}/unity${unit}.cpp)
    endforeach()
  endif()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# The library NAME is the calling folder's sources. The other arguments are what it may use.
function(gangway_library name)
  gangway_sources(sources)
  if(sources)
    add_library(${name} STATIC ${sources})
    target_link_libraries(${name} PUBLIC gangway_options ${ARGN})
  else()
    add_library(${name} INTERFACE)
    target_link_libraries(${name} INTERFACE gangway_options ${ARGN})
  endif()
endfunction()

# The program NAME is the calling folder's main.cpp. The target `programs` builds them all.
add_custom_target(programs)
function(gangway_program name)
  add_executable(${name} main.cpp)
  target_link_libraries(${name} PRIVATE gangway_options ${ARGN})
  add_dependencies(programs ${name})
endfunction()

# Adds every folder below the calling one that has a CMakeLists.txt.
function(gangway_subfolders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list ${lists})
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

foreach(folder core mpi agents negotiator launcher examples)
  add_subdirectory(${folder})
endforeach()
# Before the tests, whose programs are not installed.
add_subdirectory(packaging)
if(GANGWAY_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
