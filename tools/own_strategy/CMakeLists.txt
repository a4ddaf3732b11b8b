# A dfsim with one more strategy. Copy this folder anywhere, and build it with
#   cmake -B build -DCMAKE_BUILD_TYPE=Release -DDFSIM_CHECKOUT=path/to/dfsim && cmake --build build
cmake_minimum_required(VERSION 3.21)
project(own_strategy LANGUAGES CXX)

if(NOT TARGET dfsim_cli)
  set(DFSIM_CHECKOUT "${CMAKE_CURRENT_SOURCE_DIR}/../.." CACHE PATH "The source of dfsim")
  add_subdirectory("${DFSIM_CHECKOUT}" dfsim EXCLUDE_FROM_ALL)
endif()

add_executable(dfsim-own main.cpp)
target_link_libraries(dfsim-own PRIVATE dfsim_cli)
