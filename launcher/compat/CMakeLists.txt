gangway_library(launcher_compat launcher_dag launcher_jobs)
target_compile_definitions(launcher_compat PRIVATE GANGWAY_VERSION="${PROJECT_VERSION}")
gangway_program(gangway-compat launcher_compat)

# One program, which acts by the name that it is called under. The folder is off the default PATH, so that these never
# hide a real HTCondor.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/compat)
foreach(tool submit submit_dag q status rm hold release history wait ssh_to_job userprio qedit version)
  file(CREATE_LINK ../bin/gangway-compat ${PROJECT_BINARY_DIR}/compat/condor_${tool} SYMBOLIC)
endforeach()
