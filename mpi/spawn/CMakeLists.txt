gangway_library(mpi_spawn mpi_exchange core_transport PkgConfig::pmix PkgConfig::hwloc)
gangway_program(gangway-spawn mpi_spawn)
