# Stands before the real mpirun on a batch script's PATH, under each of its usual names.
set(folder ${PROJECT_BINARY_DIR}/compat/launchers)
gangway_library(mpi_mpirun core_steps)
gangway_program(gangway-mpirun mpi_mpirun)
set_target_properties(gangway-mpirun PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder})
file(MAKE_DIRECTORY ${folder})
foreach(name mpirun mpiexec mpirun.openmpi mpiexec.openmpi mpirun.mpich mpiexec.mpich)
  file(CREATE_LINK gangway-mpirun ${folder}/${name} SYMBOLIC)
endforeach()
