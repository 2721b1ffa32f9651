gangway_library(negotiator_portal core_config core_portal core_survey)

# Builds the files of assets/ into the program, as the table that assets.hpp declares.
file(GLOB assets CONFIGURE_DEPENDS assets/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${assets})
set(entries "")
foreach(asset ${assets})
  cmake_path(GET asset FILENAME name)
  file(READ ${asset} text)
  string(APPEND entries "{\"${name}\", R\"asset(${text})asset\"},\n")
endforeach()
configure_file(assets.cpp.in assets.cpp @ONLY)
target_sources(negotiator_portal PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp)
