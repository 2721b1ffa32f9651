gangway_program(policy-passes negotiator_policy)
set_target_properties(policy-passes PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
