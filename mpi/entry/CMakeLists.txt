gangway_library(mpi_entry core_stream)
gangway_program(gangway-enter mpi_entry mpi_watch)
