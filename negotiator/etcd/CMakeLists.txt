gangway_library(negotiator_etcd negotiator_store core_tls ZLIB::ZLIB)
gangway_program(gangway-local-etcd negotiator_etcd)
