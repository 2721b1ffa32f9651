# `cmake --install` and the Debian package. Programs find each other beside themselves, so the build's bin/ and compat/
# are installed as they lie, under lib/gangway, and the commands on PATH are links.
include(GNUInstallDirs)
set(private lib/gangway)

get_target_property(programs programs MANUALLY_ADDED_DEPENDENCIES)
list(REMOVE_ITEM programs examples)
foreach(program ${programs})
  get_target_property(folder ${program} RUNTIME_OUTPUT_DIRECTORY)
  cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_BINARY_DIR})
  set_target_properties(${program} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${program} DESTINATION ${private}/${folder})
endforeach()
install(DIRECTORY ${PROJECT_BINARY_DIR}/compat DESTINATION ${private}
  FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE
  PATTERN gangway-* EXCLUDE)
install(PROGRAMS ${PROJECT_BINARY_DIR}/compat/gangway-serial DESTINATION ${private}/compat)
install(DIRECTORY ${PROJECT_BINARY_DIR}/slurm DESTINATION ${private})
install(PROGRAMS gangway-agent-service gangway-keeper-scope DESTINATION ${private}/bin)
foreach(command gangway gangway-loadgen)
  file(CREATE_LINK ../${private}/bin/${command} ${CMAKE_CURRENT_BINARY_DIR}/${command} SYMBOLIC)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${command} DESTINATION bin)
endforeach()

# The prefix is known only when installing.
find_program(GANGWAY_PYTHON python3 HINTS /usr/bin REQUIRED)
install(CODE "
  set(root \$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX})
  foreach(unit gangway-agent gangway-negotiator gangway-submit)
    configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/\${unit}.service.in\" \"\${root}/lib/systemd/system/\${unit}.service\" @ONLY)
  endforeach()
  execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND \"${GANGWAY_PYTHON}\" -B \"${CMAKE_CURRENT_SOURCE_DIR}/man_pages.py\"
    \"${PROJECT_BINARY_DIR}/bin\" \"\${root}/${CMAKE_INSTALL_MANDIR}\" \"\${CMAKE_INSTALL_PREFIX}/share/doc/gangway\")")
install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME gangway)
install(FILES ../README.md ../CHANGELOG.md DESTINATION share/doc/gangway)
install(DIRECTORY ../docs ../examples DESTINATION share/doc/gangway PATTERN CMakeLists.txt EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME gangway)
set(CPACK_PACKAGE_CONTACT "Gangway maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "batch system that gang-schedules and starts MPI jobs")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Gangway reads HTCondor submit files, places jobs by each node's hwloc\ntopology, and starts MPI ranks itself, without mpirun or ssh.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "adduser, init-system-helpers, libpmix2 (>= 4.2.2), libsqlite3-0 (>= 3.38)")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS openmpi-bin)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "etcd-server, libopenmpi-dev")
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA debian/*)
# The preinst has the versions that this release's keeper speaks, such as 3.2.
set(versioned ${PROJECT_SOURCE_DIR}/agents/keeper/greeting.hpp ${PROJECT_SOURCE_DIR}/mpi/link/version.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${versioned})
foreach(header ${versioned})
  file(READ ${header} text)
  if(NOT text MATCHES "linkVersion = ([0-9]+)")
    message(FATAL_ERROR "${header} no longer defines linkVersion")
  endif()
  list(APPEND link_versions ${CMAKE_MATCH_1})
endforeach()
list(JOIN link_versions . GANGWAY_KEEPER_LINK)
configure_file(preinst.in preinst @ONLY)
list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_BINARY_DIR}/preinst)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
