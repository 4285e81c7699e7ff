# Programs on an installed emp-toolkit. They are no part of the wheel: see docs/emp.md.
cmake_minimum_required(VERSION 3.20)
project(veilseq_emp LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
find_package(Threads REQUIRED)

# emp-toolkit's headers choose their instructions when they are compiled, and the peer has to run
# at its best.
function(add_emp_program name package)
  add_executable(${name} ${ARGN})
  target_compile_features(${name} PRIVATE cxx_std_20)
  target_compile_options(${name} PRIVATE -march=native -Wall -Wextra -Wno-ignored-attributes)
  target_include_directories(${name} SYSTEM PRIVATE ${${package}_INCLUDE_DIRS})
  target_link_libraries(${name} PRIVATE ${${package}_LIBRARIES} Threads::Threads)
endfunction()

find_package(emp-tool QUIET)
if(EMP-TOOL_FOUND)
  add_emp_program(veilseq-emp-example EMP-TOOL example.cpp)
else()
  message(WARNING "emp-tool is not in CMAKE_PREFIX_PATH, so veilseq-emp-example is left out")
endif()

find_package(emp-sh2pc QUIET)
if(EMP-SH2PC_FOUND)
  add_emp_program(veilseq-emp-peer EMP-SH2PC peer.cpp)
else()
  message(WARNING "emp-sh2pc is not in CMAKE_PREFIX_PATH, so veilseq-emp-peer is left out")
endif()
