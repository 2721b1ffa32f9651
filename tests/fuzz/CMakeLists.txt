# With GANGWAY_FUZZ, which tests/fuzz/run sets, each target links libFuzzer. Otherwise it replays its seeds, as a test.
option(GANGWAY_FUZZ "Link the fuzz targets with libFuzzer (needs clang)" OFF)

# The other arguments are what it links.
function(gangway_fuzz_target parser)
  add_executable(fuzz_${parser} ${parser}.cpp)
  target_link_libraries(fuzz_${parser} PRIVATE gangway_options core_os ${ARGN})
  set_target_properties(fuzz_${parser} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  if(GANGWAY_FUZZ)
    target_link_options(fuzz_${parser} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(fuzz_${parser} PRIVATE replay.cpp)
    file(GLOB seeds CONFIGURE_DEPENDS seeds/${parser}/*)
    add_test(NAME fuzz.${parser} COMMAND fuzz_${parser} ${seeds})
    set_tests_properties(fuzz.${parser} PROPERTIES LABELS unit)
  endif()
endfunction()

add_library(fuzz_allocations OBJECT allocations.cpp)
target_link_libraries(fuzz_allocations PRIVATE gangway_options)

gangway_fuzz_target(classad core_classad)
gangway_fuzz_target(submit core_submit)
gangway_fuzz_target(wire fuzz_allocations core_wire core_transport)
gangway_fuzz_target(http fuzz_allocations negotiator_server)
