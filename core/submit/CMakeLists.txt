gangway_library(core_submit core_model core_os)
