gangway_library(mpi_spawn mpi_entry mpi_exchange mpi_fabric mpi_steps mpi_watch hook_carriers core_transport PkgConfig::hwloc ${CMAKE_DL_LIBS})
# libpmix is not linked, but loaded (pmix_library.hpp).
target_include_directories(mpi_spawn SYSTEM PRIVATE ${pmix_INCLUDE_DIRS})
gangway_program(gangway-spawn mpi_spawn)
