add_library(kernels STATIC plan/bind.c plan/cpu.c plan/layouts.c plan/pool.c plan/repeat.c plan/run.c)
target_link_libraries(kernels PUBLIC kernel_options)

file(GLOB families CONFIGURE_DEPENDS "*/CMakeLists.txt")
foreach(family IN LISTS families)
  cmake_path(GET family PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()

ann_build_variants(kernels)
