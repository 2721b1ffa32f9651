gangway_library(negotiator_sim negotiator_policy ZLIB::ZLIB)
gangway_program(gangway-simulate negotiator_sim)
