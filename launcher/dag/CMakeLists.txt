gangway_library(launcher_dag launcher_client core_process)
target_compile_definitions(launcher_dag PRIVATE GANGWAY_VERSION="${PROJECT_VERSION}")
gangway_program(gangway-dagman launcher_dag)
