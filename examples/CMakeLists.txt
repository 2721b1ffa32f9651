# Each example is built into a folder of its own under examples/ in the build directory, beside a copy of its
# submit file, so that it can be submitted from there as it is.
pkg_check_modules(ompi REQUIRED IMPORTED_TARGET ompi-c)

add_custom_target(examples)
foreach(name hello ring heat stuck sweep workers)
  add_executable(example-${name} ${name}/${name}.c)
  target_compile_options(example-${name} PRIVATE -O2 -Wall -Wextra -Werror)
  target_link_libraries(example-${name} PRIVATE m)
  if(NOT name STREQUAL sweep)
    target_link_libraries(example-${name} PRIVATE PkgConfig::ompi)
  endif()
  set_target_properties(example-${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
  configure_file(${name}/${name}.sub ${name}/${name}.sub COPYONLY)
  add_dependencies(examples example-${name})
endforeach()
# For the lines in its stacks.
target_compile_options(example-stuck PRIVATE -g)
foreach(file train.py pytorch.sub)
  configure_file(pytorch/${file} pytorch/${file} COPYONLY)
endforeach()
configure_file(pipeline/pipeline.sh heat/pipeline.sh COPYONLY)
add_dependencies(programs examples)
