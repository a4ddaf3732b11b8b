cmake_minimum_required(VERSION 4.4)
project(dfsim VERSION 0.1.0 DESCRIPTION "A simulator of dataflow AI accelerators" LANGUAGES C CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "dfsim needs GCC 16 or later, and this is ${CMAKE_CXX_COMPILER_VERSION}. Name another in CXX.")
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# No source is a module, and scanning for them would read each twice.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# Designated initialisers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
# GCC takes the sources that a unit includes for headers, and objects to their file-local types.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

include(cmake/Dependencies.cmake)
include(CTest)
include(cmake/Embed.cmake)

# Compiling a folder's files together halves a cold build, and the linter's time. So file-local names must be
# unique in their folder.
option(CMAKE_UNITY_BUILD "Compile each folder as one unit; turn it off for short rebuilds" ON)
function(dfsim_unite_folders target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS ARGN)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP "${group}")
  endforeach()
endfunction()

# One library a folder: the linker keeps the dependencies pointing one way.
function(dfsim_library name)
  cmake_parse_arguments(ARG "" "" "FOLDERS;USES;PRIVATELY_USES" ${ARGN})
  list(TRANSFORM ARG_FOLDERS APPEND "/*.cpp")
  file(GLOB sources CONFIGURE_DEPENDS ${ARG_FOLDERS})
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(${name} STATIC ${sources})
  dfsim_unite_folders(${name} ${sources})
  target_include_directories(${name} PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>")
  target_compile_features(${name} PUBLIC cxx_std_23)
  target_link_libraries(${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_PRIVATELY_USES})
  set_property(DIRECTORY APPEND PROPERTY dfsim_libraries ${name})
endfunction()

dfsim_library(dfsim_base FOLDERS base USES fmt::fmt Boost::headers PRIVATELY_USES yaml-cpp ICU::uc)
dfsim_library(dfsim_arch FOLDERS arch USES dfsim_base)
dfsim_library(dfsim_graph FOLDERS graph graph/* USES dfsim_base
              PRIVATELY_USES Boost::headers nlohmann_json::nlohmann_json)
dfsim_library(dfsim_program FOLDERS mapping/program USES dfsim_arch)
dfsim_library(dfsim_mapping FOLDERS mapping mapping/choice mapping/cost mapping/lowering mapping/passes
                                    mapping/strategies mapping/strategies/*
              USES dfsim_graph dfsim_program)
dfsim_library(dfsim_trace FOLDERS sim/trace USES dfsim_program
              PRIVATELY_USES HDF5::HDF5 PkgConfig::Isal nlohmann_json::nlohmann_json)
dfsim_library(dfsim_sim FOLDERS sim USES dfsim_trace PRIVATELY_USES PkgConfig::SimGrid)
dfsim_library(dfsim_scenarios FOLDERS scenarios USES dfsim_mapping dfsim_sim nlohmann_json::nlohmann_json)
dfsim_library(dfsim_studies FOLDERS studies studies/* USES dfsim_scenarios
              PRIVATELY_USES Eigen3::Eigen PkgConfig::Minpack ${CSV_LIBRARY})
target_compile_definitions(dfsim_trace PUBLIC DFSIM_VERSION="${PROJECT_VERSION}")
dfsim_embed(dfsim_arch embedded_systems "${PROJECT_SOURCE_DIR}/arch/systems/*.yaml")
dfsim_embed(dfsim_arch embedded_software "${PROJECT_SOURCE_DIR}/arch/software/*.yaml")
dfsim_embed(dfsim_graph embedded_models "${PROJECT_SOURCE_DIR}/graph/models/*.yaml")
dfsim_embed(dfsim_studies embedded_measurements "${PROJECT_SOURCE_DIR}/studies/validation/measurements/*.csv")
dfsim_embed(dfsim_studies embedded_noc_traces "${PROJECT_SOURCE_DIR}/studies/validation/measurements/noc/*.json")
dfsim_embed(dfsim_scenarios embedded_evidence "${PROJECT_SOURCE_DIR}/scenarios/evidence.yaml")

include(cmake/Report.cmake)

dfsim_library(dfsim_cli FOLDERS tools/cli USES dfsim_studies PRIVATELY_USES dfsim_report CLI11::CLI11)
add_executable(dfsim tools/cli/main.cpp)
# Mapping makes many small objects, on which glibc's allocator spends a third of a run. Sanitizers bring their own.
pkg_check_modules(Jemalloc REQUIRED IMPORTED_TARGET jemalloc)
target_link_libraries(dfsim PRIVATE dfsim_cli $<$<CONFIG:Release>:PkgConfig::Jemalloc>)
target_link_options(dfsim PRIVATE LINKER:--as-needed)

include(cmake/Install.cmake)

if(BUILD_TESTING AND PROJECT_IS_TOP_LEVEL)
  add_subdirectory(tools/own_strategy)
  add_subdirectory(tools/fuzz EXCLUDE_FROM_ALL)
  add_subdirectory(tests)
endif()
