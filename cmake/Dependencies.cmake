# What the libraries link to. The installed package reads this file too.
find_package(PkgConfig REQUIRED)
pkg_check_modules(SimGrid REQUIRED IMPORTED_TARGET simgrid)
pkg_check_modules(Minpack REQUIRED IMPORTED_TARGET cminpack)
pkg_check_modules(Isal REQUIRED IMPORTED_TARGET libisal)
find_library(CSV_LIBRARY csv REQUIRED)
find_package(Boost 1.74 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
# The shared HDF5 loads a web client and its ciphers, a quarter of the program's start-up.
set(HDF5_USE_STATIC_LIBRARIES ON)
find_package(HDF5 REQUIRED COMPONENTS C)
find_package(nlohmann_json REQUIRED)
find_package(yaml-cpp REQUIRED)
