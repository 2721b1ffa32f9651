gangway_library(agents_logins agents_keeper)
gangway_program(gangway-pam agents_logins)
