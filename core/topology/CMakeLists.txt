gangway_library(core_topology core_model core_os PkgConfig::hwloc)
