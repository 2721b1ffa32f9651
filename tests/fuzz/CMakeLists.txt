# With GANGWAY_FUZZ, which tests/fuzz/run sets, each program links libFuzzer. Otherwise it replays its seeds, as a test.
option(GANGWAY_FUZZ "Link the fuzz targets with libFuzzer (needs clang)" OFF)

# Makes fuzz_NAME from NAME.cpp, for the target NAME; or from SOURCES, for each of TARGETS.
function(gangway_fuzz_program name)
  cmake_parse_arguments(PARSE_ARGV 1 the "" "" "SOURCES;TARGETS;LINKS")
  if(NOT the_TARGETS)
    set(the_SOURCES ${name}.cpp)
    set(the_TARGETS ${name})
  endif()
  add_executable(fuzz_${name} ${the_SOURCES})
  target_link_libraries(fuzz_${name} PRIVATE gangway_options core_os ${the_LINKS})
  set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  if(GANGWAY_FUZZ)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    return()
  endif()
  target_sources(fuzz_${name} PRIVATE replay.cpp)
  foreach(target ${the_TARGETS})
    file(GLOB seeds CONFIGURE_DEPENDS seeds/${target}/*)
    add_test(NAME fuzz.${target} COMMAND fuzz_${name} ${seeds})
    set_tests_properties(fuzz.${target} PROPERTIES LABELS unit ENVIRONMENT GANGWAY_FUZZ_TARGET=${target})
  endforeach()
endfunction()

add_library(fuzz_allocations OBJECT allocations.cpp)
target_link_libraries(fuzz_allocations PRIVATE gangway_options)

gangway_fuzz_program(classad LINKS core_classad)
gangway_fuzz_program(submit LINKS core_submit)
gangway_fuzz_program(wire LINKS fuzz_allocations core_wire core_transport)
gangway_fuzz_program(http LINKS fuzz_allocations negotiator_server)

file(GLOB readers CONFIGURE_DEPENDS readers/*.cpp)
gangway_fuzz_program(readers SOURCES ${readers} TARGETS dag slurm settings records frames pmi
  LINKS fuzz_allocations agents_chirp agents_keeper core_inspection core_tls launcher_compat launcher_probe launcher_scale
        launcher_slurm mpi_exchange mpi_fabric mpi_mpirun mpi_steps negotiator_sim)
