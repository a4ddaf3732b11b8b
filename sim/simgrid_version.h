// All that differs between the releases of SimGrid, from 3.32 to 4.x. Only simgrid_core.cpp includes this.
#pragma once

#include <simgrid/version.h>

#include <simgrid/kernel/routing/NetZoneImpl.hpp>
#include <simgrid/s4u/Comm.hpp>
#include <simgrid/s4u/Engine.hpp>
#include <string>

namespace dfsim::simgrid_version {

using Zone = simgrid::kernel::routing::NetZoneImpl;

#if SIMGRID_VERSION < 33400
constexpr const char* precision_option = "surf/precision";
/// Whose `on_completion_cb` tells of the end of a flow.
using Flow = simgrid::s4u::Activity;
#else
constexpr const char* precision_option = "precision/timing";
using Flow = simgrid::s4u::Comm;
#endif

#if SIMGRID_VERSION < 40000
/// Making the root also makes the engine's models.
inline Zone& make_root(simgrid::s4u::Engine& /*engine*/) {
  return *simgrid::s4u::create_empty_zone("root")->get_impl();
}
inline simgrid::s4u::Host* add_host(Zone& zone, const std::string& name) {
  return zone.create_host(name, {1.0});
}
inline simgrid::s4u::Link* add_link(Zone& zone, const std::string& name, double bandwidth) {
  return zone.create_link(name, {bandwidth});
}
#else
inline Zone& make_root(simgrid::s4u::Engine& engine) {
  return *engine.get_netzone_root()->get_impl();
}
inline simgrid::s4u::Host* add_host(Zone& zone, const std::string& name) {
  return zone.add_host(name, {1.0});
}
inline simgrid::s4u::Link* add_link(Zone& zone, const std::string& name, double bandwidth) {
  return zone.add_link(name, {bandwidth});
}
#endif

}  // namespace dfsim::simgrid_version
