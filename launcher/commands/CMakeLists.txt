gangway_library(launcher_commands
  core_process
  launcher_dag
  launcher_frame
  launcher_sbatch
  launcher_scale
  launcher_topology
  launcher_inspect
  launcher_probe
  launcher_usage
  launcher_jobs
  launcher_pool
)
gangway_program(gangway launcher_commands)
target_compile_definitions(gangway PRIVATE GANGWAY_VERSION="${PROJECT_VERSION}")
