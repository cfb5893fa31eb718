cmake_minimum_required(VERSION 3.26)
project(armnn_py LANGUAGES C)

option(ANN_WARNINGS_AS_ERRORS "Fail on any warning in the kernels" OFF)
set(ANN_SANITIZERS "" CACHE STRING "A value for -fsanitize, such as address,undefined")

set(CMAKE_C_STANDARD 11)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
# The kernels are unrolled and vectorised by hand, so -O3 only adds size.
string(REPLACE "-O3" "-O2" CMAKE_C_FLAGS_RELEASE "${CMAKE_C_FLAGS_RELEASE}")

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
execute_process(
  COMMAND "${Python_EXECUTABLE}" -c "import sysconfig; print(sysconfig.get_config_var('Py_GIL_DISABLED') or 0)"
  OUTPUT_VARIABLE is_free_threaded
  OUTPUT_STRIP_TRAILING_WHITESPACE)
if(is_free_threaded)
  message(FATAL_ERROR "armnn-py does not support free-threaded Python, which lacks the stable ABI. Use an ordinary "
                      "build of Python ${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}: Model.run releases the GIL.")
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.SABIModule)
find_package(Threads REQUIRED)

add_library(kernel_options INTERFACE)
target_include_directories(kernel_options INTERFACE src/kernels)
target_link_libraries(kernel_options INTERFACE Threads::Threads m)
# Contraction would make 8-bit results differ between CPUs.
target_compile_options(kernel_options INTERFACE -ffp-contract=off -fno-math-errno -fno-strict-aliasing -Wall -Wextra
                                                -Wshadow $<$<BOOL:${ANN_WARNINGS_AS_ERRORS}>:-Werror>)
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  # The kernels are written in the order that they should run; these passes reorder them until the tiles spill.
  target_compile_options(kernel_options INTERFACE -fno-schedule-insns -fno-tree-ter -fno-tree-scev-cprop)
endif()

if(ANN_SANITIZERS)
  add_compile_options(-fsanitize=${ANN_SANITIZERS} -fno-sanitize-recover=all -g1)
  if(CMAKE_C_COMPILER_ID STREQUAL "GNU")  # optimising the checks of unrolled tiles takes GCC ten times as long
    add_compile_options(-Og -fno-sanitize-address-use-after-scope --param=asan-instrumentation-with-call-threshold=0)
  endif()
  add_link_options(-fsanitize=${ANN_SANITIZERS})
elseif(CMAKE_BUILD_TYPE STREQUAL "Release" AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # No exception passes through a kernel, and the tables for that are 100 kB.
  target_compile_options(kernel_options INTERFACE -fno-asynchronous-unwind-tables -fno-unwind-tables)
endif()

include(cmake/Variants.cmake)
add_subdirectory(src/kernels)

set(package armnn_py/backends/accelerated)
add_custom_command(
  OUTPUT _native.c
  COMMAND "${Python_EXECUTABLE}" -m cython "${PROJECT_SOURCE_DIR}/src/${package}/_native.pyx" --output-file _native.c
  DEPENDS src/${package}/_native.pyx src/${package}/_turns.pxi
  VERBATIM)
python_add_library(_native MODULE USE_SABI 3.11 WITH_SOABI "${PROJECT_BINARY_DIR}/_native.c")
target_include_directories(_native PRIVATE src/kernels)
target_link_libraries(_native PRIVATE $<LINK_ONLY:kernels>)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND (ANN_TARGETS_AARCH64 OR ANN_TARGETS_ARMHF))
  target_link_options(_native PRIVATE LINKER:-z,max-page-size=65536)  # loads on 4, 16 and 64 KB pages
endif()
install(TARGETS _native DESTINATION ${package})
