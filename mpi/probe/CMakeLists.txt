# An ordinary MPI program, so it takes none of Gangway's libraries or sanitizers. Its figures must not depend on the build.
pkg_check_modules(ompi REQUIRED IMPORTED_TARGET ompi-c)
add_executable(gangway-probe main.c links.c node.c)
target_include_directories(gangway-probe PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(gangway-probe PRIVATE _GNU_SOURCE)
target_compile_options(gangway-probe PRIVATE -O2 -Wall -Wextra -Werror)
target_link_libraries(gangway-probe PRIVATE PkgConfig::ompi PkgConfig::hwloc Threads::Threads m)
add_dependencies(programs gangway-probe)
