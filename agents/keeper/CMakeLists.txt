gangway_library(agents_keeper agents_isolation core_config core_process core_transport core_wire mpi_link)
gangway_program(gangway-keeper agents_keeper)
# A job's process is a fork of the keeper, and would look up each function that only it calls anew.
target_link_options(gangway-keeper PRIVATE LINKER:-z,now)
