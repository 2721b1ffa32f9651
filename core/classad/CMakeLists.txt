gangway_library(core_classad core_text PkgConfig::pcre2 nlohmann_json::nlohmann_json)
