# Compiles each kernel file once per instruction set and precision.

# The compiler is asked, as plan/cpu.c asks it: a 32-bit system often runs on a 64-bit kernel.
include(CheckSymbolExists)
check_symbol_exists(__x86_64__ "" ANN_TARGETS_X86_64)
check_symbol_exists(__aarch64__ "" ANN_TARGETS_AARCH64)
check_symbol_exists(__ARM_PCS_VFP "" ANN_TARGETS_ARMHF)

set(ANN_VARIANTS portable)
if(ANN_TARGETS_X86_64)
  list(APPEND ANN_VARIANTS avx2 avx512)
  set(ANN_FLAGS_avx2 -DANN_AVX2 -mavx2 -mfma -mf16c -mtune=haswell)
  set(ANN_FLAGS_avx512 -DANN_AVX512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni -mfma -mf16c
                       -mtune=skylake-avx512)
  set(ANN_MORE_PRECISIONS_avx2 q7)
elseif(ANN_TARGETS_AARCH64)
  list(APPEND ANN_VARIANTS neon dotprod i8mm)
  set(neon -DANN_NEON)
  set(ANN_FLAGS_neon ${neon})
  set(ANN_FLAGS_dotprod ${neon} -DANN_DOTPROD -march=armv8.2-a+dotprod+fp16)
  set(ANN_FLAGS_i8mm ${neon} -DANN_DOTPROD -DANN_I8MM -march=armv8.2-a+dotprod+fp16+i8mm+bf16)
  set(ANN_MORE_PRECISIONS_i8mm bf16)
  # Where an extension adds nothing to a precision, the variant borrows those kernels. `any` and f32 go together.
  foreach(part dotprod_any dotprod_f32 i8mm_any i8mm_f32)
    set(ANN_LENDER_${part} neon)
  endforeach()
  set(ANN_LENDER_i8mm_f16 dotprod)
elseif(ANN_TARGETS_ARMHF AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  list(APPEND ANN_VARIANTS armv7)
  set(ANN_FLAGS_armv7 -DANN_NEON -DANN_ARMV7 -marm -march=armv7ve -mfpu=neon-vfpv4 -mtune=cortex-a53)
  if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
    # NEON flushes denormals, so GCC keeps float vectors from it without the first flag. The rest take back all that
    # would change a rounding.
    list(APPEND ANN_FLAGS_armv7 -funsafe-math-optimizations -fno-associative-math -fno-reciprocal-math -fsigned-zeros
         -ftrapping-math)
    list(APPEND ANN_FLAGS_armv7 -mfp16-format=ieee)
  endif()
  target_link_libraries(kernel_options INTERFACE atomic)  # ARMv6 has no 64-bit exchange, which the pool uses
  # Without a vector unit, unrolled kernels take minutes to compile.
  set(ANN_FLAGS_portable -DANN_ROLLED -Os $<$<C_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
endif()

# ann_kernels(FILE PRECISION...): FILE ends in ANN_EXPORT. A precision is f32, f16, q8, or any for typeless code; or
# bf16, which is f32 with its products in bfloat16, and which only the i8mm variant has; or q7, which is q8 with
# small weights, and which only avx2 has.
function(ann_kernels file)
  ann_sources(${file} ${ARGN})
  cmake_path(GET file STEM stem)
  foreach(precision IN LISTS ARGN)
    set_property(GLOBAL APPEND PROPERTY ANN_STEMS_${precision} ${stem})
  endforeach()
endfunction()

# ann_sources(FILE PRECISION...): FILE holds functions that kernels call, named through ANN_NAME.
function(ann_sources file)
  foreach(precision IN LISTS ARGN)
    set_property(GLOBAL APPEND PROPERTY ANN_SOURCES_${precision} "${CMAKE_CURRENT_SOURCE_DIR}/${file}")
  endforeach()
endfunction()

# ann_maker(RESULT VARIANT PRECISION): the variant whose kernels of that precision VARIANT runs.
function(ann_maker result variant precision)
  if(DEFINED ANN_LENDER_${variant}_${precision})
    set(variant ${ANN_LENDER_${variant}_${precision}})
  endif()
  set(${result} ${variant} PARENT_SCOPE)
endfunction()

function(ann_compile library part variant sources definitions)
  add_library(${part} OBJECT ${sources})
  target_link_libraries(${part} PRIVATE kernel_options)
  target_compile_options(${part} PRIVATE ${ANN_FLAGS_${variant}})
  if(part STREQUAL "portable_f16" AND NOT ANN_SANITIZERS)  # converting in software takes its time, whatever the flags
    target_compile_options(${part} PRIVATE -Os)
  endif()
  ann_maker(baseline ${variant} any)
  target_compile_definitions(${part} PRIVATE ANN_VARIANT=${variant} ANN_BASELINE=${baseline} ${definitions})
  target_sources(${library} PRIVATE $<TARGET_OBJECTS:${part}>)
endfunction()

function(ann_build_variants library)
  if(-DANN_ROLLED IN_LIST ANN_FLAGS_portable)  # the GEMM is most of the time, and so is unrolled everywhere
    set_source_files_properties(gemm/gemm.c PROPERTIES COMPILE_OPTIONS "-UANN_ROLLED;-O2")
  endif()
  foreach(variant IN LISTS ANN_VARIANTS)
    set(files "")
    foreach(precision any f32 f16 q8 ${ANN_MORE_PRECISIONS_${variant}})
      ann_maker(maker ${variant} ${precision})
      get_property(stems GLOBAL PROPERTY ANN_STEMS_${precision})
      foreach(stem IN LISTS stems)
        string(APPEND files "FILE(${stem},${precision},${maker})")
      endforeach()
      if(maker STREQUAL variant)
        get_property(sources GLOBAL PROPERTY ANN_SOURCES_${precision})
        string(TOUPPER ANN_${precision} switch)
        set(definitions ANN_PRECISION=${precision} ${switch} $<$<STREQUAL:${precision},bf16>:ANN_F32>
                        $<$<STREQUAL:${precision},q7>:ANN_Q8>)
        ann_compile(${library} ${variant}_${precision} ${variant} "${sources}" "${definitions}")
      endif()
    endforeach()
    ann_compile(${library} ${variant}_list ${variant} plan/variant.c "ANN_FILES=${files}")
  endforeach()
endfunction()
