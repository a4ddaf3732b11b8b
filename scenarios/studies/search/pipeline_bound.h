#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "mapping/compile.h"
#include "scenarios/studies/search/search_space.h"

namespace dfsim {

/// Bounds one step under a strategy with `serial_layers`. Each kind of item has a time and a memory for each
/// block: at first from the hardware's peaks, and once it is wanted, from a play on one tp group. What any
/// pipeline of such items needs at least is then a sum.
class PipelineBound {
 public:
  PipelineBound(Job step, const Strategy& strategy) : step_(std::move(step)), strategy_(&strategy) {}

  struct Item {
    struct Block {
      std::array<double, 5> stored{};  ///< By Role, for one item.
      double stash = 0;
      double seconds = 0;  ///< Forward and backward.
    };
    Count chips = 0;
    Settings settings;
    Count chunks = 1;
    double step_overhead = 0;   ///< Once a step, or in decoding once an item, on the last stage.
    std::vector<Block> blocks;  ///< None if nothing is known.
    bool playable = false;      ///< A play would tell more.
  };

  /// It has no blocks where the strategy has yet to settle the item or the cuts.
  Item& item(const Division& division, const Choices& choices, std::size_t index);
  /// Infinite if the candidate cannot fit, or is not a valid mapping.
  double least_time(const Item& item, const Division& division, const Choices::Staging& staging);

  /// The same for a mapping that is settled, and fits.
  Item& item(const Division& division, const Choice& choice);
  double least_time(const Item& item, const Division& division, const Choice& choice) const;

  void want(Item& item);
  std::size_t wanted() const { return wanted_.size(); }
  void play_wanted(int workers);

 private:
  using Counts = std::vector<double>;  ///< By block.
  struct Stages {
    std::vector<Counts> of_chip;
    std::vector<Counts> of_first;  ///< The first stage of each chip.
    std::vector<Counts>
        stashed;  ///< On the first chip, after each forward pass until the first backward one.
  };

  Item& item_named(const Division& division, std::string name,
                   const std::function<std::optional<Keys>()>& keys_of);
  Job job_of(const Item& item) const;
  void weigh(Item& item);
  std::vector<double> seconds_of_blocks(const Item& item) const;
  static Stages count_blocks(const Plan& plan);
  const Stages& stages(Count pp, const Choices::Staging& staging);
  double pipeline_time(const Item& item, const Stages& stages, Count items) const;
  double gradient_time(const Item& item, const Stages& stages, const Division& division) const;
  bool overflows(const Item& item, const Stages& stages, const Division& division,
                 const Choices::Staging& staging, Count micro_batches) const;

  Job step_;
  const Strategy* strategy_;
  std::vector<Item*> wanted_;
  Graph graph_;  ///< Of any item, for the order of its blocks.
  std::map<std::tuple<Count, Count, std::string>, Item> items_;
  std::map<std::tuple<Count, Count, std::vector<Count>>, Stages> stages_;
};

}  // namespace dfsim
