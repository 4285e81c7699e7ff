# Programs on an installed emp-toolkit. They are no part of the wheel: see docs/emp.md.
cmake_minimum_required(VERSION 3.20)
project(veilseq_emp LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
find_package(Threads REQUIRED)

function(add_emp_program name source package)
  find_package(${package} QUIET)
  string(TOUPPER ${package} prefix)
  if(NOT ${prefix}_FOUND)
    message(WARNING "${package} is not in CMAKE_PREFIX_PATH, so ${name} is left out")
    return()
  endif()
  add_executable(${name} ${source})
  target_compile_features(${name} PRIVATE cxx_std_20)
  # emp-toolkit chooses its instructions when it is compiled, and the peer has to run at its best.
  target_compile_options(${name} PRIVATE -march=native -Wall -Wextra -Wno-ignored-attributes)
  target_include_directories(${name} SYSTEM PRIVATE ${${prefix}_INCLUDE_DIRS})
  target_link_libraries(${name} PRIVATE ${${prefix}_LIBRARIES} Threads::Threads)
endfunction()

add_emp_program(veilseq-emp-example example.cpp emp-tool)
add_emp_program(veilseq-emp-peer peer.cpp emp-sh2pc)
