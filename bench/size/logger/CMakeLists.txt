# A data logger for a Cortex-M4F that checks itself under QEMU. `make bench-firmware` builds
# it, and names the compiler, the optimization level and the libraries' folders.
cmake_minimum_required(VERSION 3.21)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR arm)
set(CMAKE_C_COMPILER_TARGET thumbv7em-none-eabi)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
project(logger C)

foreach(folder CJSON_DIR LZ4_DIR YAML_DIR)
  if(NOT IS_DIRECTORY "${${folder}}")
    message(FATAL_ERROR "Set ${folder} to the library's source folder.")
  endif()
endforeach()

set(cpu -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16)
add_compile_options(${cpu} -g -ffunction-sections -fdata-sections -fomit-frame-pointer
  -fshort-enums -fno-unwind-tables -fno-asynchronous-unwind-tables)
add_compile_definitions(NDEBUG)

# Every compiler links the same prebuilt newlib-nano and libgcc: those of Arm's GCC.
foreach(name c_nano m nosys gcc)
  execute_process(COMMAND arm-none-eabi-gcc ${cpu} -print-file-name=lib${name}.a
    OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  list(APPEND prebuilt "${path}")
endforeach()
set(NEWLIB_INCLUDE /usr/include/newlib CACHE PATH "newlib's headers")
include_directories(SYSTEM "${NEWLIB_INCLUDE}/nano")

if(CMAKE_C_COMPILER_ID STREQUAL "Clang")
  add_compile_options(-nostdlibinc "-idirafter${NEWLIB_INCLUDE}" -faddrsig)
  # lld shares the ends of strings only at -O2, and GNU ld always does.
  add_link_options(-fuse-ld=lld LINKER:-O2,--icf=safe)
endif()

add_library(cjson STATIC "${CJSON_DIR}/cJSON.c" "${CJSON_DIR}/cJSON_Utils.c")
target_include_directories(cjson PUBLIC "${CJSON_DIR}")

set(lz4_sources lz4.c lz4frame.c lz4hc.c xxhash.c)
list(TRANSFORM lz4_sources PREPEND "${LZ4_DIR}/lib/")
add_library(lz4 STATIC ${lz4_sources})
target_include_directories(lz4 PUBLIC "${LZ4_DIR}/lib")
target_compile_definitions(lz4 PRIVATE LZ4_HEAPMODE=1 LZ4F_HEAPMODE=1)

file(GLOB yaml_sources "${YAML_DIR}/src/*.c")
add_library(yaml STATIC ${yaml_sources})
target_include_directories(yaml PUBLIC "${YAML_DIR}/include")
target_compile_definitions(yaml PRIVATE
  YAML_VERSION_MAJOR=0 YAML_VERSION_MINOR=2 YAML_VERSION_PATCH=5 YAML_VERSION_STRING="0.2.5")

add_executable(logger.elf startup.c board.c main.c settings.c report.c storage.c)
target_compile_options(logger.elf PRIVATE -Wall -Wextra -Werror)
target_link_libraries(logger.elf cjson lz4 yaml -Wl,--start-group ${prebuilt} -Wl,--end-group)
# cJSON prints and scans doubles, which newlib-nano leaves out unless asked.
target_link_options(logger.elf PRIVATE ${cpu} -nostdlib "-T${CMAKE_CURRENT_SOURCE_DIR}/logger.ld"
  LINKER:--gc-sections,-Map=logger.map,--undefined=_printf_float,--undefined=_scanf_float)
set_target_properties(logger.elf PROPERTIES LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/logger.ld")
