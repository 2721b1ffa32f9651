gangway_library(core_transport core_os Boost::headers nlohmann_json::nlohmann_json)
