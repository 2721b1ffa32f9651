find_package(OpenSSL REQUIRED)
gangway_library(core_portal core_transport OpenSSL::SSL)
