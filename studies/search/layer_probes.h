#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "mapping/passes/memory.h"
#include "studies/search/search_space.h"

namespace dfsim {

/// Bounds one step under a strategy with `serial_layers`. A probe lowers one micro-batch on one tp group, and
/// the routines of its program give each block's time. No pipeline of such micro-batches runs a block faster,
/// so thousands of candidates share a probe.
class LayerProbes {
 public:
  LayerProbes(Job step, const Strategy& strategy, bool may_keep_weights)
      : step_(std::move(step)), strategy_(&strategy), may_keep_weights_(may_keep_weights) {}

  /// The repeated blocks take most of the time, so they alone rule out most candidates.
  enum class Blocks : bool { repeated, single };

  struct Probe {
    Count chips = 0;
    Count pp = 1;  ///< Of its candidates, where that decides how much of a chip's weights its SRAM keeps.
    Settings settings;
    bool has_fsdp = false;  ///< Its candidates have, though the probe itself runs without.
    Count chunks_per_sequence = 1;
    std::vector<Footprint> footprints;  ///< By block. There are none if nothing can be known.
    std::vector<double> seconds;  ///< By block, forward and backward. Until it has run, at the chip's peaks.
    double between_steps = 0;
    std::array<bool, 2> has_run{};  ///< By Blocks.
  };

  /// The probe for `settings`, which is made the first time that their `name` is asked for.
  Probe& probe(const Parallelism& ways, std::string name,
               const std::function<std::optional<Settings>()>& settings);
  /// Simulates those blocks, unless that has been done.
  void run(Probe& probe, Blocks blocks);

  /// Infinite if the candidate cannot fit, or is not a valid mapping.
  double least_time(const Probe& probe, const Parallelism& ways, const Choices::Staging& staging);
  /// The same for a mapping that is decided, and so fits.
  double least_time(const Probe& probe, const Mapping& mapping) const;

 private:
  using BlockCounts = std::vector<double>;
  struct Stages {
    std::vector<BlockCounts> of_chip;
    std::vector<BlockCounts> of_first;  ///< The first stage of each chip.
    std::vector<BlockCounts>
        stashed;  ///< On the first chip, after each forward pass before any backward one.
  };

  Job job_of(const Probe& probe) const;
  /// What `passes::build` makes of the probe, which is the same for most values of tp.
  Mapping unsharded(const Probe& probe, const Job& job);
  void build(Probe& probe);
  static void keep_most_on_chip(const Probe& probe, Mapping& mapping);
  static Stages count_blocks(const Mapping& mapping);
  const Stages& stages(Count pp, const Choices::Staging& staging);
  double least_time(const Probe& probe, const Stages& stages, Count micro_batches) const;
  bool overflows(const Probe& probe, const Stages& stages, Count data_ways, const Choices::Staging& staging,
                 Count batch_parts) const;

  Job step_;
  const Strategy* strategy_;
  bool may_keep_weights_;
  Graph graph_;  ///< Any probe's graph, which gives the order of the blocks.
  std::map<std::tuple<Count, Count, Count, std::string>, Probe> probes_;
  std::map<std::tuple<Count, Count, Count, Count, Count, Recompute>, Mapping> unsharded_;
  std::map<std::tuple<Count, Count, std::vector<Count>>, Stages, std::less<>> stages_;
};

}  // namespace dfsim
