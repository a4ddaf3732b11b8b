#include "sim/metrics.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "arch/fabric.h"
#include "base/errors.h"
#include "mapping/program/analysis.h"

namespace dfsim {
namespace {

constexpr std::size_t links_listed = 16;

void keep_busiest(std::vector<ResourceUse>& links) {
  std::ranges::stable_sort(links, std::greater(), &ResourceUse::busy_s);
  if (links.size() > links_listed) links.resize(links_listed);
}

void measure_time(Metrics& metrics, const Outcome& outcome) {
  if (outcome.time.total() == 0)
    throw InputError("the workload takes no time: it computes nothing, and no byte of it crosses a link");
  metrics.time_s = to_seconds(outcome.time.total()).real();
  // Between two marks a cause can come out below zero, where the rounds ended along different chains.
  double positive = 0;
  for (const Ticks part : outcome.time.parts) positive += real(std::max<Ticks>(part, 0));
  for (std::size_t cause = 0; cause < cause_count && positive > 0; ++cause) {
    metrics.time_by_cause[cause] =
        real(std::max<Ticks>(outcome.time.parts[cause], 0)) / positive * metrics.time_s;
  }
  const double latency = metrics.time_by_cause[index_of(Cause::latency)];
  metrics.sampling_s = std::clamp(to_seconds(outcome.time.sampling).real(), 0.0, latency);
  metrics.launch_s = std::clamp(to_seconds(outcome.time.launches).real(), 0.0, latency - metrics.sampling_s);
}

/// `layer12.qkv` and `layer.qkv` are one operator.
std::string without_layer_number(std::string name) {
  const std::size_t dot = name.find('.');
  if (dot == std::string::npos || dot == 0) return name;
  const std::size_t digits = name.find_last_not_of("0123456789", dot - 1) + 1;
  return name.erase(digits, dot - digits);
}

void measure_operators(Metrics& metrics, const Program& program) {
  const std::vector<double> times = runs_of_tasks(program, true);
  for (const auto& [task, count] : std::views::zip(program.tasks, times)) {
    const Count pes = program.resources[task.resource].region.pes();
    if (count == 0 || pes == 0 || task.kind == "overhead") continue;
    Ticks time = task.time.total();
    for (const TransferId stream : task.streams)
      time = std::max(time, uncontended_time(program.transfers[stream]));
    metrics.pe_seconds[without_layer_number(task.name)] +=
        count * real(pes) * to_seconds(time + task.launch.total()).real();
  }
}

void measure_bound(Metrics& metrics, const Program& program, const Outcome& outcome) {
  metrics.bound_s = to_seconds(outcome.critical_path.total()).real();
  for (std::size_t cause = 0; cause < cause_count; ++cause)
    metrics.bound_by_cause[cause] = to_seconds(outcome.critical_path.parts[cause]).real();
  const auto raise = [&](Cause cause, double seconds) {
    // The margin keeps rounding from lifting a bound that is met exactly above the time.
    seconds *= 1 - 1e-12;
    if (seconds <= metrics.bound_s) return;
    metrics.bound_s = seconds;
    metrics.bound_by_cause = {};
    metrics.bound_by_cause[index_of(cause)] = seconds;
  };
  for (const PortLoad& port : outcome.loads) {
    const Resource& resource = program.resources[port.resource];
    raise(Cause::compute, port.load.compute_floor / ticks_per_second);
    if (resource.peak)
      raise(resource.cause == Cause::compute ? Cause::memory : resource.cause,
            port.load.bytes / resource.peak.real());
  }
}

/// The groups of PEs that are configured together: a section, or else all of them.
struct Configuration {
  double compute_units = 0;
  double memory_units = 0;
  double busy_units = 0;  ///< Units x the time that they are busy, whose inverse is their throughput.
  double longest = 0;
  std::set<Count> chips;
};

void measure_allocation(Metrics& metrics, const Program& program, const Outcome& outcome,
                        const System& system) {
  std::map<RoutineId, Configuration> configurations;
  for (const PortLoad& port : outcome.loads) {
    const Resource& resource = program.resources[port.resource];
    if (resource.region.pes() == 0 || port.port != 0 || port.load.busy == 0) continue;
    const auto pe_ticks = outcome.pe_ticks.find({port.chip, port.resource});
    if (pe_ticks == outcome.pe_ticks.end()) continue;
    Configuration& group = configurations[resource.section];
    const double units = pe_ticks->second / port.load.busy * real(resource.ports);
    group.compute_units += units;
    group.memory_units += resource.section == none ? units : real(resource.memory_units);
    group.busy_units += units * port.load.busy;
    group.longest = std::max(group.longest, port.load.busy);
    group.chips.insert(port.chip);
  }
  const auto weight_of = [&](RoutineId section) {
    return section == none ? 1 : outcome.routine_ticks.at(section);
  };
  double weights = 0;
  for (const auto& [section, group] : configurations) weights += weight_of(section);
  for (const auto& [section, group] : configurations) {
    const double weight = weight_of(section) / weights * metrics.time_s;
    const double all = real(system.pes()) * real(group.chips.size());
    metrics.compute_allocation += weight * group.compute_units / all;
    metrics.memory_allocation += weight * group.memory_units / all;
    metrics.load_balance += weight * group.busy_units / group.longest / group.compute_units;
  }
}

void list_links(Metrics& metrics, const Program& program, const Outcome& outcome, const System& system) {
  const Fabric fabric(system);
  double least_busy = 0;
  for (const PortLoad& port : outcome.loads) {
    const Resource& resource = program.resources[port.resource];
    const double busy = port.load.busy / ticks_per_second;
    if (!resource.bandwidth || busy <= least_busy) continue;
    metrics.busiest_links.push_back({resource.is_fabric ? "noc " + fabric.describe(port.port) : resource.name,
                                     resource.cause, port.chip, resource.is_fabric ? 0 : port.port, busy,
                                     port.load.waited / ticks_per_second, port.load.bytes});
    if (metrics.busiest_links.size() < 2 * links_listed) continue;
    keep_busiest(metrics.busiest_links);
    least_busy = metrics.busiest_links.back().busy_s;
  }
  keep_busiest(metrics.busiest_links);
}

}  // namespace

void Metrics::add(const Metrics& step, double times) {
  for (const auto sum : {&Metrics::time_s, &Metrics::launch_s, &Metrics::sampling_s, &Metrics::bound_s,
                         &Metrics::dynamic_joules, &Metrics::transfers, &Metrics::transfer_time_s,
                         &Metrics::compute_allocation, &Metrics::memory_allocation, &Metrics::load_balance}) {
    this->*sum += step.*sum * times;
  }
  events += step.events;
  for (const auto& [name, seconds] : step.pe_seconds) pe_seconds[name] += seconds * times;
  for (std::size_t cause = 0; cause < cause_count; ++cause) {
    time_by_cause[cause] += step.time_by_cause[cause] * times;
    bound_by_cause[cause] += step.bound_by_cause[cause] * times;
  }
  for (const auto& [tier, bytes] : step.peak_bytes) peak_bytes[tier] = std::max(peak_bytes[tier], bytes);
  for (const auto& [tier, bytes] : step.moved_bytes) moved_bytes[tier] += bytes * times;
  for (const ResourceUse& link : step.busiest_links) {
    auto same = std::ranges::find_if(busiest_links, [&](const ResourceUse& other) {
      return other.name == link.name && other.chip == link.chip && other.port == link.port;
    });
    ResourceUse& sum =
        same == busiest_links.end()
            ? busiest_links.emplace_back(ResourceUse{link.name, link.cause, link.chip, link.port})
            : *same;
    sum.busy_s += link.busy_s * times;
    sum.waited_s += link.waited_s * times;
    sum.bytes += link.bytes * times;
  }
  keep_busiest(busiest_links);
}

Metrics measure(const Program& program, const Outcome& outcome, const System& system) {
  Metrics metrics{.dynamic_joules = outcome.totals.joules,
                  .transfers = outcome.totals.transfers,
                  .transfer_time_s = outcome.totals.transfer_ticks / ticks_per_second,
                  .events = outcome.events};
  measure_time(metrics, outcome);
  measure_operators(metrics, program);
  measure_bound(metrics, program, outcome);
  measure_allocation(metrics, program, outcome, system);
  list_links(metrics, program, outcome, system);
  for (const auto& [place, bytes] : outcome.peak_bytes)
    metrics.peak_bytes[place.second] = std::max(metrics.peak_bytes[place.second], bytes);
  for (TierId tier = 0; tier < std::ssize(system.tiers); ++tier) {
    metrics.moved_bytes[tier] = outcome.totals.tier_bytes[tier];
  }
  return metrics;
}

}  // namespace dfsim
