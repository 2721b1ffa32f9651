# What HTCondor's MPI wrapper scripts look for in `condor_config_val libexec`.
set(libexec ${PROJECT_BINARY_DIR}/compat/libexec)
gangway_library(mpi_wrappers core_steps)
gangway_program(gangway-rsh mpi_wrappers)
set_target_properties(gangway-rsh PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${libexec})
add_dependencies(gangway-spawn gangway-rsh gangway-rank gangway-mpirun)
foreach(script condor_ssh get_orted_cmd.sh orted_launcher.sh sshd.sh)
  configure_file(${script} ${libexec}/${script} COPYONLY)
endforeach()
# On every job's PATH.
configure_file(gangway-serial ${PROJECT_BINARY_DIR}/compat/gangway-serial COPYONLY)
