#include "mapping/lowering/replica_traffic.h"

#include <algorithm>
#include <map>

#include "mapping/passes/extract.h"

namespace dfsim {

ReplicaTraffic replica_traffic(const Mapping& mapping, const Segment& segment) {
  const Settings& settings = mapping.settings;
  if (!mapping.workload().trains() || settings.data_ways() == 1 ||
      mapping.system().applies_updates(settings.weights_in))
    return {};
  std::map<std::pair<Role, bool>, Bytes> stored;
  for (const Tensor& tensor : extract(mapping.graph, segment, Phase::update).tensors) {
    if (!tensor.tied) stored[{tensor.role, tensor.of_experts}] += tensor.bytes();
  }
  ReplicaTraffic traffic;
  for (const bool of_experts : {false, true}) {
    const auto [shards, copies] = mapping.sharers(of_experts);
    const auto add = [&](Exchanges& list, Collective kind, Role role, CopyAxis group, Count parts) {
      const Bytes bytes = ceil_div(stored[{role, of_experts}], parts);
      if (bytes && group.count > 1) merge(list, {{kind, bytes, group.count, group.stride}});
    };
    const bool sharded = settings.optimizer != OptimizerPlace::resident;
    add(traffic.sum_gradients, sharded ? Collective::reduce_scatter : Collective::all_reduce, Role::gradient,
        copies, shards.count);
    if (sharded) add(traffic.spread_weights, Collective::all_gather, Role::weight, copies, shards.count);
    add(settings.fsdp_stage == 3 ? traffic.gather : traffic.spread_weights, Collective::all_gather,
        Role::weight, shards, 1);
    // A virtual stage runs pp backward passes in a row, and with whole weights it scatters their gradients
    // once.
    const Count passes = settings.fsdp_stage == 2 && settings.virtual_stages > 1 ? settings.pp : 1;
    add(traffic.scatter, Collective::reduce_scatter, Role::gradient, shards, passes);
  }
  return traffic;
}

void merge(Exchanges& into, const Exchanges& more, Count times, Count parts) {
  for (Exchange exchange : more) {
    exchange.bytes = ceil_div(exchange.bytes * times, parts);
    const auto same = std::ranges::find_if(into, [&](const Exchange& other) {
      return other.kind == exchange.kind && other.members == exchange.members &&
             other.stride == exchange.stride;
    });
    if (same == into.end()) {
      into.push_back(exchange);
    } else {
      same->bytes += exchange.bytes;
    }
  }
}

}  // namespace dfsim
