# CMake finds HDF5 by compiling C.
enable_language(C)
include("${CMAKE_CURRENT_LIST_DIR}/Dependencies.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Targets.cmake")
