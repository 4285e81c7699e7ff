cmake_minimum_required(VERSION 3.20)
project(veilseq LANGUAGES CXX)

option(VEILSEQ_PYTHON "Build the Python module" OFF)
option(VEILSEQ_TESTS "Build the native tests, with a hook that sees every hash" OFF)
option(VEILSEQ_FUZZ "Build the fuzzer of the message parsers, with clang" OFF)
set(VEILSEQ_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
if(VEILSEQ_SANITIZE)
  include(CheckCXXSourceCompiles)
  set(CMAKE_REQUIRED_LINK_OPTIONS -fsanitize=${VEILSEQ_SANITIZE})
  unset(HAS_SANITIZERS CACHE)
  check_cxx_source_compiles("int main() {}" HAS_SANITIZERS)
  unset(CMAKE_REQUIRED_LINK_OPTIONS)
  if(HAS_SANITIZERS)
    add_compile_options(-fsanitize=${VEILSEQ_SANITIZE} -fno-sanitize-recover=all -O1 -g1)
    add_compile_definitions(_GLIBCXX_ASSERTIONS)
    add_link_options(-fsanitize=${VEILSEQ_SANITIZE})
  elseif(DEFINED ENV{CI} OR VEILSEQ_FUZZ)
    message(FATAL_ERROR "This compiler has no runtime for -fsanitize=${VEILSEQ_SANITIZE}")
  else()
    message(WARNING "This compiler has no runtime for -fsanitize=${VEILSEQ_SANITIZE}: building without")
  endif()
endif()
if(VEILSEQ_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

add_library(veilseq_core STATIC
  src/boolean/half_gates.cpp
  src/compact/evaluator.cpp
  src/compact/folding.cpp
  src/compact/garbler.cpp
  src/crypto/kernels.cpp
  src/hamming/hamming.cpp
  src/ot/iknp.cpp
  src/ot/punctured_trees.cpp
  src/paper/doubts.cpp
  src/paper/paper.cpp
  src/paper/rows.cpp
  src/wavefront/band.cpp
  src/wavefront/crew.cpp
  src/wavefront/recurrence.cpp
  src/wavefront/strips.cpp
  src/wavefront/tiles.cpp
  src/wavefront/wavefront.cpp)
target_include_directories(veilseq_core PUBLIC src)
target_compile_options(veilseq_core PRIVATE -Wall -Wextra -Wconversion -Wshadow)
find_package(Threads REQUIRED)
target_link_libraries(veilseq_core PUBLIC Threads::Threads)

# Only these files get instruction-set flags; kernels.cpp chooses among them at run time.
function(add_kernels name)
  target_sources(veilseq_core PRIVATE src/crypto/internal/${name}.cpp)
  set_source_files_properties(src/crypto/internal/${name}.cpp PROPERTIES COMPILE_OPTIONS "${ARGN}")
endfunction()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_kernels(aesni -maes -mssse3)
  add_kernels(vaes256 -maes -mvaes -mavx2)
  add_kernels(vaes512 -maes -mvaes -mavx512f -mavx512bw)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  add_kernels(armv8 -march=armv8-a+crypto)
else()
  message(FATAL_ERROR "veilseq needs an x86-64 or 64-bit Arm processor with AES instructions")
endif()

if(VEILSEQ_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(nanobind CONFIG REQUIRED)
  nanobind_add_module(_native NB_STATIC NB_SUPPRESS_WARNINGS
    bindings/compact.cpp
    bindings/hamming.cpp
    bindings/hashing.cpp
    bindings/module.cpp
    bindings/paper.cpp
    bindings/transfers.cpp
    bindings/wavefront.cpp)
  target_link_libraries(_native PRIVATE veilseq_core)
  install(TARGETS _native LIBRARY DESTINATION veilseq_workers)
endif()

if(VEILSEQ_TESTS)
  if(VEILSEQ_PYTHON)
    message(FATAL_ERROR "The test hook must not be built into the Python module")
  endif()
  target_compile_definitions(veilseq_core PUBLIC VEILSEQ_TESTING)
  add_subdirectory(tests)
endif()

if(VEILSEQ_FUZZ)
  add_executable(fuzz_messages tests/fuzz_messages.cpp)
  target_link_libraries(fuzz_messages PRIVATE veilseq_core)
  target_link_options(fuzz_messages PRIVATE -fsanitize=fuzzer)
endif()
