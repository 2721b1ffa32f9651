gangway_library(negotiator_store negotiator_queue SQLite::SQLite3)
