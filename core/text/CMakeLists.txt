gangway_library(core_text)
