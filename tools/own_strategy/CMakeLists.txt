# A dfsim with one more strategy. Install dfsim, copy this folder anywhere, and build it with
#   cmake -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH=where/it/is/installed && cmake --build build
cmake_minimum_required(VERSION 4.4)
project(own_strategy LANGUAGES CXX)

if(NOT TARGET dfsim::cli)
  find_package(dfsim REQUIRED)
endif()

add_executable(dfsim-own main.cpp)
target_link_libraries(dfsim-own PRIVATE dfsim::cli)
