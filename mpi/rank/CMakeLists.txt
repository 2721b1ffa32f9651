# What a launcher in a job's script starts its ranks through.
set(libexec ${PROJECT_BINARY_DIR}/compat/libexec)
gangway_library(mpi_rank mpi_link core_transport)
gangway_program(gangway-rank mpi_rank)
set_target_properties(gangway-rank PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${libexec})

# It is loaded into another's program, so it has no sanitizer and no C++ library.
add_library(hydra_hook MODULE hydra_hook.c)
target_compile_options(hydra_hook PRIVATE -Wall -Wextra -Werror)
set_target_properties(hydra_hook PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${libexec})
add_dependencies(gangway-rank hydra_hook)
