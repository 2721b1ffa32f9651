
gangway_program(gangway-agent agents_daemon agents_submit_host)
add_dependencies(gangway-agent gangway-keeper gangway-spawn)
