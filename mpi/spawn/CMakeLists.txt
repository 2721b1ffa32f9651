gangway_library(mpi_spawn mpi_exchange mpi_fabric core_transport PkgConfig::pmix PkgConfig::hwloc)
gangway_program(gangway-spawn mpi_spawn)
