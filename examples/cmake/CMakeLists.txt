# Builds each kernel as SPIR-V, and again whenever it or a header that it includes changes:
#   cmake -S examples/cmake -B build && cmake --build build
cmake_minimum_required(VERSION 3.20)
project(kernels NONE)

find_program(LANEWISE lanewise REQUIRED)

foreach(kernel IN ITEMS scale)
  set(source "${CMAKE_CURRENT_SOURCE_DIR}/${kernel}.cl")
  set(module "${CMAKE_CURRENT_BINARY_DIR}/${kernel}.spv")
  add_custom_command(
    OUTPUT "${module}"
    COMMAND "${LANEWISE}" compile "${source}" -cl-std=CL3.0 -MD -MF "${module}.d" -o "${module}"
    DEPENDS "${source}"
    DEPFILE "${module}.d"
    VERBATIM)
  list(APPEND modules "${module}")
endforeach()

add_custom_target(kernels ALL DEPENDS ${modules})
