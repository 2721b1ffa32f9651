gangway_library(core_tls core_config core_transport OpenSSL::SSL)
