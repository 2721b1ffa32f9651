gangway_library(core_config core_model core_os PkgConfig::toml)
