gangway_program(usage-year negotiator_store)
set_target_properties(usage-year PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
