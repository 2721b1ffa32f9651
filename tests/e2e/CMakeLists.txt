# Debian's own interpreter comes first, since it is the one that has Debian's mpi4py.
find_program(GANGWAY_PYTHON python3 HINTS /usr/bin REQUIRED)

file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file ${files})
  cmake_path(GET file STEM name)
  string(REPLACE "test_" "e2e." name ${name})
  add_test(NAME ${name} COMMAND ${GANGWAY_PYTHON} -B ${file} -v WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS e2e TIMEOUT 600 ENVIRONMENT GANGWAY_BUILD=${PROJECT_BINARY_DIR})
endforeach()

# The tests compile these with each MPI that they use. Here they get the warnings and the linter.
pkg_check_modules(ompi REQUIRED IMPORTED_TARGET ompi-c)
add_library(e2e_programs OBJECT programs/chaos_job.c programs/features.c programs/launched.c programs/parallel_io.c
            programs/dynamic.c programs/pmix_keys.c programs/trouble.c programs/watched.c)
target_compile_options(e2e_programs PRIVATE -Wall -Wextra -Werror)
target_link_libraries(e2e_programs PRIVATE PkgConfig::ompi PkgConfig::pmix)
