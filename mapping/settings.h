#pragma once

#include <string>
#include <vector>

#include "arch/system.h"
#include "base/schema.h"
#include "graph/workload.h"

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

enum class Level : std::uint8_t { o0, o1, o3 };
constexpr auto names(Level /*tag*/) {
  return name_list("O0", "O1", "O3");
}

enum class Arrangement : std::uint8_t { adjacent, shuffled };
constexpr auto names(Arrangement /*tag*/) {
  return name_list("adjacent", "shuffled");
}

enum class Algorithm : std::uint8_t { automatic, ring, tree, direct };
constexpr auto names(Algorithm /*tag*/) {
  return name_list("auto", "ring", "tree", "direct");
}

enum class Tuning : std::uint8_t { untuned, tuned };
constexpr auto names(Tuning /*tag*/) {
  return name_list("default", "tuned");
}

enum class TensorLayout : std::uint8_t { interleaved, sharded };
constexpr auto names(TensorLayout /*tag*/) {
  return name_list("interleaved", "sharded");
}

enum class Call : std::uint8_t { resident, from_host, first };
constexpr auto names(Call /*tag*/) {
  return name_list("resident", "from-host", "first");
}

/// The memory that holds each kind of data.
struct Placement {
  TierId weights = sram;  ///< And their gradients.
  TierId kv = sram;
  TierId activations = sram;
  TierId optimizer = sram;

  TierId of(Role role) const {
    return std::array{activations, weights, weights, optimizer, kv}.at(index_of(role));
  }
};

constexpr Count most_in_a_micro_batch = 1 << 26;

/// The `mapping` section.
struct Settings {
  Count dp = 1;
  Count tp = 1;
  Count pp = 1;
  Count ep = 1;
  Count replicas = 1;
  Count micro_batch = 1;
  Count chunk = 0;  ///< Zero: whole sequences.
  Count virtual_stages = 1;
  std::vector<Count> layers_per_stage;
  Schedule schedule = Schedule::one_f_one_b;
  Recompute recompute = Recompute::none;
  bool sequence_parallel = false;
  OptimizerPlace optimizer = OptimizerPlace::resident;
  Placement place;
  Dispatch dispatch = Dispatch::trace;
  Level level = Level::o1;
  Arrangement placement = Arrangement::adjacent;
  Count seed = 1;
  Algorithm algorithm = Algorithm::automatic;
  Count chunks = 1;
  std::optional<Grid> grid;
  Tuning kernel = Tuning::untuned;
  TensorLayout layout = TensorLayout::interleaved;
  Call call = Call::resident;
  std::vector<std::string> disabled_passes;
};

const Schema& mapping_schema();
Settings read_settings(const Keys& keys, const System& system);

}  // namespace dfsim
