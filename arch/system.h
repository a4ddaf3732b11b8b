#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "arch/faults.h"
#include "arch/network_level.h"
#include "arch/noc.h"
#include "arch/software.h"
#include "base/format.h"
#include "base/units.h"

namespace dfsim {

/// The arithmetic of one kind in one PE.
struct Datapath {
  std::array<FlopRate, format_count> rates{};
  double efficiency = 1;  ///< The share of the rate that a kernel's inner loop achieves.

  /// The format that `wanted` runs in: itself, else the narrowest listed one that is as wide.
  std::optional<Format> native(Format wanted) const;
  FlopRate rate(Format format) const;
};

/// The smallest product that a matrix unit does; anything less is padded to it.
struct Tile {
  Count m = 1;
  Count k = 1;
  Count n = 1;
};

struct ProcessingElement {
  Grid grid;
  std::string compute_unit;
  std::string memory_unit;  ///< Empty unless memory units are allocated apart from compute units.
  Bytes memory;
  Bytes reserved;  ///< Of `memory`: code and routing tables.
  Bandwidth memory_bandwidth;
  Datapath matrix;
  Datapath vector;
  Tile tile;
  std::array<Count, format_count> passes{};  ///< Over each product, by the format of its right operand.
  Seconds tile_overhead;
  Seconds instruction_start;  ///< Of a vector instruction, in a kernel that is written by hand.
  Seconds ramp_time;          ///< Filling and draining its pipeline, for a launched product.
  Seconds attention_ramp;     ///< The same for each block of queries in fused attention.
  Bandwidth gather_rate;      ///< Of a KV cache from off the chip. Zero: no limit of its own.
  Seconds swap_time;  ///< The array stands idle this long whenever its stationary operand is replaced.
  double attention_efficiency = 1;
  double wide_accumulate = 1;
  Bandwidth operand_load;  ///< Zero if loading the stationary operand is free.
  bool skips_zeros = false;
  bool overlaps_noc = true;
  bool overlaps_output = true;
  double exposed_traffic = 0;  ///< Of the shorter of a product's work and its off-chip traffic.
};

enum class Attach : std::uint8_t { edge, pe };
constexpr auto names(Attach /*tag*/) {
  return name_list("edge", "pe");
}

/// A memory outside the PEs, as one chip sees it.
struct MemoryTier {
  std::string name;
  Bytes capacity;
  Bandwidth bandwidth;
  Seconds latency;
  double efficiency = 1;
  double cache_efficiency = 1;  ///< What is left of that when attention gathers a KV cache.
  Seconds access_time;          ///< Each packet holds a channel this long beyond its bytes.
  Attach attach = Attach::edge;
  /// The routers that reach each controller. Mappings use the first.
  std::vector<std::vector<Point>> controllers;
  bool duplex = false;
  bool automatic = true;
  Bandwidth update_bandwidth;  ///< Zero unless the tier runs the optimiser itself.
  Seconds update_latency;
  Joules energy;  ///< A byte.
};

struct Host {
  Bandwidth bandwidth;
  Seconds latency;
  Bandwidth input_rate;
  Bandwidth readback_rate;  ///< Of logits. Zero: they stay on the chips.
  Seconds load_time;        ///< Of one training sample.
  Seconds token_load_time;
  Seconds dispatch;
  bool runs_ahead = false;
  Seconds compile_tiling;
  Seconds compile_kernel;
};

struct Overheads {
  Seconds kernel;
  Seconds layout;
  Seconds section;
  Seconds collective;
  Seconds experts;
  Seconds step;
  Seconds prompt;
  Seconds sample;
  Seconds update;
};

/// What the vendor's compiler does where the scenario is silent, and the limits that it works within.
struct Compiler {
  std::string strategy;
  Format precision = Format::bf16;
  Format accumulate = Format::fp32;
  Format master_weights = Format::fp32;
  bool fuses_attention = true;
  double fill = 1;
  Count min_matrix_pes = 1;
  Count max_kernel_pes = 0;
  Count tile_tokens = 0;
  Seconds token_interval;
  double buffer_depth = 2;
  Count slab_depth = 1;
  double window_frame_pes = 0;
  double window_positions = 1;
};

struct Power {
  Watts idle;
  Watts limit;  ///< Zero: none.
  Joules flop;
  Joules sram_byte;
  Joules noc_byte;
};

/// A memory that data can be placed in: the PEs' own, or an index into System::tiers.
using TierId = int;
constexpr TierId sram = -1;

/// One chip, and how chips of its kind are wired together.
struct System {
  std::string name;
  std::string description;
  std::string family;
  Hertz clock;
  ProcessingElement pe;
  Noc noc;
  std::vector<MemoryTier> tiers;      ///< Fastest first.
  std::vector<NetworkLevel> network;  ///< Innermost first.
  Host host;
  Overheads overhead;
  Compiler compiler;
  std::optional<Power> power;

  Faults faults;
  Software software;

  /// The live ones.
  Count pes() const { return pe.grid.size() - std::ssize(faults.dead_pes); }
  Grid routers() const {
    return {pe.grid.x + std::ssize(noc.other_columns), pe.grid.y + std::ssize(noc.other_rows)};
  }
  FlopRate peak(Format format) const { return pe.matrix.rate(format) * pes(); }
  std::string tier_name(TierId tier) const { return tier == sram ? "sram" : tiers.at(tier).name; }
  /// Whether each PE has its own part of a memory.
  bool lies_on_pes(TierId tier) const { return tier == sram || tiers.at(tier).attach == Attach::pe; }
  /// Whether a memory sums the gradients and runs the optimiser itself.
  bool applies_updates(TierId tier) const { return tier != sram && tiers.at(tier).update_bandwidth; }
  /// All memories, the PEs' own first.
  std::vector<TierId> memories() const;
  /// What data can use of a memory on one chip.
  Bytes capacity(TierId tier) const;
  Bandwidth bandwidth(TierId tier) const;
  /// What the NoC can carry between the chip's edge and its PEs.
  Bandwidth edge_bandwidth() const;
  /// Hops across a square region of `pes` PEs.
  double hops_across(double pes) const;
  /// The same system with only `budget` PEs a chip, in a rectangle. Off-chip memory stays whole.
  System limited_to(Count budget) const;
};

}  // namespace dfsim
