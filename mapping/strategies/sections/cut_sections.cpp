#include "mapping/strategies/sections/cut_sections.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/errors.h"
#include "base/text.h"
#include "mapping/passes/extract.h"

namespace dfsim {
namespace {
/// Even a single token streams through a section: as slices of the weights.
constexpr Count fewest_slices = 16;
constexpr Count most_shards = 4096;
}  // namespace

SectionRules::SectionRules(const Mapping& mapping) : mapping_(&mapping) {
  const System& system = mapping.system();
  const auto* matmul = mapping.workload().as<Matmul>();
  rows_ = matmul != nullptr ? matmul->m : mapping.rows();
  const Count tiles = ceil_div(rows_, system.compiler.tile_tokens);
  slices_ = std::max(tiles, fewest_slices);
  keeps_weights_ = tiles > 1;
  // The sections of the lower levels come from the compiler's library, whoever builds the model.
  by_hand_ = system.software.maps_by_hand && mapping.options<SectionOptions>().level == Level::o3;

  budget_ = std::max<Count>(static_cast<Count>(real(system.pes()) * system.compiler.fill), 1);
  const auto kept =
      static_cast<Count>(std::ceil(mapping.kept.total / (system.pe.memory - system.pe.reserved)));
  memory_budget_ = std::clamp<Count>(system.pes() - kept, 1, budget_);
}

Count SectionRules::least_compute_units(const Op& op) const {
  return op.products.empty() ? 1 : std::min(mapping_->system().compiler.min_matrix_pes, budget_);
}

Count SectionRules::most_compute_units() const {
  return by_hand_ ? budget_ : std::min(budget_, mapping_->system().compiler.max_kernel_pes);
}

Count SectionRules::memory_units(const Block& block, const Op& op,
                                 const std::vector<bool>& is_buffered) const {
  const System& system = mapping_->system();
  const double unit = (system.pe.memory - system.pe.reserved).real();
  const auto units = [&](const Access& access) {
    const Role role = block.role(access);
    // What is placed in SRAM is counted there for the whole run.
    if (mapping_->tier_of(role) == sram) return Count{0};
    const bool whole =
        keeps_weights_ && op.phase != Phase::update && (role == Role::weight || role == Role::gradient);
    // A weight or cache that is used once passes through a single unit.
    if (!whole && role != Role::activation) return Count{1};
    return static_cast<Count>(std::ceil(block.bytes(access).real() *
                                        (whole ? 1 : system.compiler.buffer_depth / real(slices_)) / unit));
  };
  Count sum = 0;
  for (const Access& read : op.reads)
    sum += is_buffered[read.tensor] || block.role(read) == Role::gradient ? 0 : units(read);
  for (const Access& write : op.writes) sum += units(write);
  return sum;
}

void SectionRules::shard(const Block& lone, std::vector<Block>& sections) const {
  const Op& op = lone.ops[0];
  const std::vector<bool> nothing(lone.tensors.size());
  const Count most = op.kind == OpKind::matmul && op.products[0].weighted
                         ? std::min(cuttable_units(lone, op), most_shards)
                         : most_shards;
  Count shards = 1;
  while (memory_units(lone, part_of(lone, op, 0, 1 / real(shards)), nothing) > memory_budget_) {
    if (shards == most) {
      const System& system = mapping_->system();
      throw DoesNotFit(fmt::format(
          "sram has {} for a section, but even one of {} shards of '{}' needs {}.",
          to_text(system.pe.memory * memory_budget_), shards, op.name,
          to_text(system.pe.memory * memory_units(lone, part_of(lone, op, 0, 1 / real(shards)), nothing))));
    }
    shards = std::min(most, shards + 1 + shards / 16);
  }
  for (Count index = 0; index < shards; ++index) {
    sections.push_back(lone);
    sections.back().ops[0] = part_of(lone, op, real(index) / real(shards), real(index + 1) / real(shards));
    sections.back().ops[0].name += ".shard";
  }
}

std::vector<Block> SectionRules::cut(const Block& ops) const {
  const Level level = mapping_->options<SectionOptions>().level;
  const Extractor part(ops);
  std::vector<Block> sections;
  std::vector<bool> is_buffered(ops.tensors.size());
  for (std::size_t first = 0, last = 0; first < ops.ops.size(); first = last) {
    std::vector<TensorId> buffered;
    Count compute = 0;
    Count memory = 0;
    for (; last < ops.ops.size(); ++last) {
      const Op& op = ops.ops[last];
      const bool begins = level == Level::o0 || (level == Level::o1 && op.module != ops.ops[first].module);
      const Count wanted = memory + memory_units(ops, op, is_buffered);
      compute += least_compute_units(op);
      if (last > first && (begins || compute > budget_ || wanted > memory_budget_)) break;
      memory = wanted;
      for (const auto* accesses : {&op.reads, &op.writes}) {
        for (const Access& access : *accesses) is_buffered[buffered.emplace_back(access.tensor)] = true;
      }
    }
    for (const TensorId tensor : buffered) is_buffered[tensor] = false;
    Block section = part(first, last);
    // A loss is composed of primitive operators, which O0 does not fuse: each is a pass over the logits.
    Op& op = section.ops[0];
    const bool is_composed =
        level == Level::o0 && op.kind == OpKind::reduction && op.name.starts_with("loss");
    const Count passes = is_composed ? std::max<Count>(op.flops_per_element, 1) : 1;
    op.flops_per_element /= passes;
    for (Count pass = 0; pass < passes; ++pass) {
      if (memory > memory_budget_) {
        shard(section, sections);
      } else {
        sections.push_back(section);
      }
    }
  }
  return sections;
}

}  // namespace dfsim
