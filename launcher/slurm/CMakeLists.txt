gangway_library(launcher_slurm launcher_sbatch)
target_compile_definitions(launcher_slurm PRIVATE GANGWAY_VERSION="${PROJECT_VERSION}")
gangway_program(gangway-slurm launcher_slurm)

# One program, which acts by the name that it is called under. The folder is off the default PATH, so that these never
# hide a real Slurm.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/slurm)
foreach(tool sbatch srun salloc squeue scancel sacct sinfo scontrol)
  file(CREATE_LINK ../bin/gangway-slurm ${PROJECT_BINARY_DIR}/slurm/${tool} SYMBOLIC)
endforeach()
configure_file(bash_env.sh ${PROJECT_BINARY_DIR}/slurm/.bash_env COPYONLY)
