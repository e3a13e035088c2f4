# An app ships a self-contained library, so only the code that a token's time goes into is optimised for speed.
if(NOT LINNET_SELF_CONTAINED)
  return()
endif()

foreach(layer base platform pacing text format grammar reply accelerators engine api)
  target_compile_options(linnet_${layer} PRIVATE $<$<CONFIG:Release>:-Os> $<$<PLATFORM_ID:Linux>:-fomit-frame-pointer>)
endforeach()
foreach(layer base platform kernels pacing text format grammar reply cache backends accelerators no_accelerators engine
        api compiler)
  target_compile_options(linnet_${layer} PRIVATE -fno-rtti)
endforeach()
set_property(SOURCE
  src/engine/head_reader.cpp src/engine/ranking.cpp src/engine/sampler.cpp src/engine/speculation/lookup_drafter.cpp
  src/engine/speculation/verification.cpp src/grammar/matcher.cpp src/grammar/vocabulary.cpp src/text/tokenizer/bpe.cpp
  src/platform/thread_pool.cpp APPEND PROPERTY COMPILE_OPTIONS -O2)
