gangway_library(core_os core_text spdlog::spdlog)
