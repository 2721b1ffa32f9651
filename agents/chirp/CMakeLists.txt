# The commands with which a running job reaches its pool. Scripts look for condor_chirp in both places.
set(compat ${PROJECT_BINARY_DIR}/compat)
gangway_library(agents_chirp mpi_link core_transport)
gangway_program(gangway-ask agents_chirp)
set_target_properties(gangway-ask PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${compat}/libexec)
configure_file(condor_chirp ${compat}/condor_chirp COPYONLY)
configure_file(condor_chirp ${compat}/libexec/condor_chirp COPYONLY)
configure_file(condor_config_val ${compat}/condor_config_val COPYONLY)
