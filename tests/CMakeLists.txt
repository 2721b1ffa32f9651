find_package(GTest REQUIRED)
include(GoogleTest)

# The test program NAME is every .cpp file in the calling folder. The other arguments are what it links.
# Tests run in the checkout's root, so shared data is at ../shared.
function(gangway_unit_tests name)
  gangway_sources(sources)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE gangway_options GTest::gmock_main ${ARGN})
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  gtest_discover_tests(${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} DISCOVERY_MODE PRE_TEST
    NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60 PROPERTIES LABELS unit TIMEOUT 300)
endfunction()

gangway_subfolders()
