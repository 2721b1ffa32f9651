gangway_library(mpi_watch core_inspection mpi_entry mpi_exchange mpi_fabric PkgConfig::libdw)
