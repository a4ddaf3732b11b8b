# The report page.

pkg_check_modules(Isal REQUIRED IMPORTED_TARGET libisal)
target_link_libraries(dfsim_trace PRIVATE PkgConfig::Isal nlohmann_json::nlohmann_json)
