#include "arch/collective_library.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace dfsim {
namespace {

constexpr auto all_algorithms = name_list("ring", "two-way-ring", "tree", "direct", "in-switch");

std::vector<std::string> read_algorithms(Reader& in, std::string_view key,
                                         const std::vector<std::string>& otherwise) {
  if (!in.has(key)) return otherwise;
  std::vector<std::string> listed = in.list(key);
  for (const std::string& name : listed) {
    if (std::ranges::count(all_algorithms, name) == 0)
      in.entry(key).reject(fmt::format("'{}' is none of {}", name, fmt::join(all_algorithms, ", ")));
  }
  return listed;
}

}  // namespace

std::vector<KeySpec> collective_library_keys() {
  using namespace types;
  const Type time = quantity(Dimension::time).or_zero();
  return {
      {"collectives.efficiency", share(), "1", "The share of a link's payload rate that its messages reach"},
      {"collectives.step_latency", time, "0 s", "What it adds to each hop from one member to the next"},
      {"collectives.outer_step_latency", time, "",
       "The same above the network's first level; by default `step_latency`"},
      {"collectives.rendezvous", time, "0 s",
       "What a call waits before it runs at the peak rate; an eager call does not"},
      {"collectives.eager_efficiency", share(), "1", "The share of the peak rate that an eager call reaches"},
      {"collectives.algorithms", list(), "", "What `mapping.algorithm=auto` picks from; by default all"},
      {"collectives.outer_algorithms", list(), "",
       "The same above the network's first level; by default `algorithms`"}};
}

CollectiveLibrary read_collective_library(Reader& in) {
  const std::vector<std::string> algorithms =
      read_algorithms(in, "collectives.algorithms", {all_algorithms.begin(), all_algorithms.end()});
  const auto step_latency = in.get<Seconds>("collectives.step_latency");
  return {.efficiency = in.number("collectives.efficiency"),
          .step_latency = step_latency,
          .outer_step_latency = in.has("collectives.outer_step_latency")
                                    ? in.get<Seconds>("collectives.outer_step_latency")
                                    : step_latency,
          .rendezvous = in.get<Seconds>("collectives.rendezvous"),
          .eager_efficiency = in.number("collectives.eager_efficiency"),
          .algorithms = algorithms,
          .outer_algorithms = read_algorithms(in, "collectives.outer_algorithms", algorithms)};
}

}  // namespace dfsim
