#pragma once

#include <any>
#include <string>
#include <vector>

#include "arch/system.h"
#include "base/schema.h"
#include "graph/ir/backward.h"

namespace dfsim {

enum class Schedule : std::uint8_t { grouped, interleaved, one_f_one_b };
constexpr auto names(Schedule /*tag*/) {
  return name_list("grouped", "interleaved", "1f1b");
}

enum class OptimizerPlace : std::uint8_t { resident, sharded, off_chip };
constexpr auto names(OptimizerPlace /*tag*/) {
  return name_list("resident", "sharded", "off-chip");
}

enum class Dispatch : std::uint8_t { trace, host };
constexpr auto names(Dispatch /*tag*/) {
  return name_list("trace", "host");
}

enum class Call : std::uint8_t { resident, from_host, first };
constexpr auto names(Call /*tag*/) {
  return name_list("resident", "from-host", "first");
}

enum class Algorithm : std::uint8_t { automatic, ring, two_way_ring, tree, direct, in_switch };
constexpr auto names(Algorithm /*tag*/) {
  return name_list("auto", "ring", "two-way-ring", "tree", "direct", "in-switch");
}

constexpr Count most_in_a_micro_batch = 1 << 26;

/// How the chips are divided.
struct Parallelism {
  Count dp = 1;
  Count tp = 1;
  Count pp = 1;
  Count ep = 1;
  Count cp = 1;

  /// The tp groups of a stage, which all have the same dense weights.
  Count data_ways() const { return dp * cp; }
  Count chips() const { return data_ways() * tp * pp; }
};

/// The values of the `mapping` keys, given or chosen.
struct Settings : Parallelism {
  Count replicas = 1;  ///< On one chip.
  Count tp_hidden = 1;
  Count fsdp = 1;
  Count fsdp_stage = 3;
  Count micro_batch_size = 1;
  Count chunk_tokens = 0;  ///< Zero: whole sequences.
  Count virtual_stages = 1;
  std::vector<Count> layers_per_stage;
  Schedule schedule = Schedule::one_f_one_b;
  Recompute recompute = Recompute::none;
  bool sequence_parallel = false;
  OptimizerPlace optimizer = OptimizerPlace::resident;
  TierId weights_in = sram;  ///< And their gradients.
  TierId cache_in = sram;
  TierId activations_in = sram;
  bool keeps_weights = false;
  bool keeps_activations = false;
  Dispatch dispatch = Dispatch::trace;
  Algorithm algorithm = Algorithm::automatic;
  Count message_chunks = 0;           ///< Zero: chosen by cost.
  std::vector<std::string> disabled;  ///< Passes and optimisations.
  std::any options;                   ///< What `Strategy::read_options` made of the strategy's own keys.

  /// Whether `mapping.disable_passes` leaves a pass or an optimisation on.
  bool enables(std::string_view name) const;
};

/// The fewest chips of a stage that agree with the settings.
Count fewest_in_a_stage(const Settings& settings);

/// The keys that belong to no single strategy.
std::vector<KeySpec> shared_mapping_keys();

/// Reads those keys. Where only `layers_per_stage` is given, pp follows from it.
Settings read_shared_settings(Reader& in, const System& system);

}  // namespace dfsim
