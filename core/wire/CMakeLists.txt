gangway_library(core_wire core_model Boost::headers)
