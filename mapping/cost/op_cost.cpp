#include "mapping/cost/op_cost.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <span>

namespace dfsim {

CostModel::CostModel(const System& system, const Workload& workload)
    : system_(&system),
      formats_(workload.formats),

      density_(system.pe.skips_zeros ? 1 - workload.sparsity : 1) {
  const ProcessingElement& pe = system.pe;
  const FlopRate matrix = pe.matrix.rate(formats_.precision);
  const FlopRate vector = pe.vector.rate(formats_.activations);
  const Kernels& kernels = system.software.kernels;
  const bool widens = formats_.accumulate == Format::fp32 && formats_.precision != Format::fp32;
  const double efficiency =
      pe.matrix.efficiency * kernels.matrix_efficiency * (widens ? pe.wide_accumulate : 1);
  matrix_rate_ = matrix.real() * efficiency;
  // Attention multiplies activations as they are, without quantising them.
  attention_rate_ = pe.matrix.rate(formats_.activations).real() * efficiency * pe.attention_efficiency *
                    kernels.attention_efficiency;
  vector_rate_ = vector.real() * pe.vector.efficiency * kernels.vector_efficiency;
  peak_ = std::max(matrix, vector);
}

std::array<Seconds, cause_count> CostModel::elapsed(const OpCost& cost) const {
  std::array<Seconds, cause_count> time{cost.compute, cost.memory, cost.noc, Seconds(), cost.latency};
  // The start of the first superstep is the kernel's launch.
  if (const Seconds barrier = system_->noc.barrier; barrier && cost.supersteps > 0)
    time[index_of(Cause::latency)] +=
        barrier * cost.supersteps + system_->overhead.kernel * (cost.supersteps - 1);
  const auto overlapped = std::span(time).first(system_->pe.overlaps_noc ? 3 : 2);
  const Seconds* longest = &*std::ranges::max_element(overlapped);
  for (Seconds& part : overlapped) {
    if (&part != longest) part = {};
  }
  return time;
}

OpCost CostModel::token_by_token(OpCost cost, const Block& block, const Op& op, Count tokens) const {
  Bytes stored;
  for (const Access& read : op.reads)
    stored += block.role(read) == Role::activation ? Bytes() : block.bytes(read);
  // Tokens seldom share an expert or a row of a table.
  const Count passes = op.experts > 0 || op.kind == OpKind::lookup ? 1 : tokens;
  cost.memory = std::max(cost.memory, stored * passes / (system_->pe.memory_bandwidth * cost.pes));
  cost.latency = cost.latency * tokens;
  return cost;
}

Seconds CostModel::total(const OpCost& cost) const {
  const std::array<Seconds, cause_count> time = elapsed(cost);
  return std::accumulate(time.begin(), time.end(), Seconds());
}

Seconds CostModel::sum(Bytes bytes) const {
  return Seconds(std::ceil(bytes.real() / bytes_per_element(formats_.activations)) / vector_rate_);
}

/// The inner dimension is divided `k_ways`, and the output's tiles are dealt out over the rest of the PEs, in
/// waves. A PE's block of the output is square, which moves least; or, if `stationary`, it spans all rows, so
/// that the right operand stays where it is stored.
OpCost CostModel::partition(const Product& shape, Count pes, Count k_ways, bool stationary) const {
  const ProcessingElement& pe = system_->pe;
  const Noc& noc = system_->noc;
  const double m = real(ceil_div(shape.m, pe.tile.m) * pe.tile.m);
  const double n = real(ceil_div(shape.n, pe.tile.n) * pe.tile.n);
  const double depth = real(ceil_div(ceil_div(shape.k, pe.tile.k), k_ways) * pe.tile.k);
  const double unit = (stationary ? m : real(pe.tile.m)) * real(pe.tile.n);
  const double units = std::ceil(real(shape.batch) * m * n / unit * shape.executed);
  const double waves = std::ceil(units / real(pes / k_ways));
  const double used = std::ceil(units / waves) * real(k_ways);
  const double area = waves * unit;

  // A PE works through its share in blocks whose sums fit half of its memory.
  const double held = std::max(unit, pe.memory.real() / 2 / bytes_per_element(formats_.accumulate));
  const double products = std::max(1.0, area / (stationary ? m * n : std::min(m * n, held)));
  const double each = area / products;
  const double rows = stationary ? m : std::min(std::max({std::sqrt(each), real(pe.tile.m), each / n}), m);
  const double density = shape.weighted ? density_ : 1;
  // Padding is not stored, so it is neither read nor sent.
  const double filled = real(shape.k) / (depth * real(k_ways));
  const double left =
      products * rows * depth * bytes_per_element(formats_.precision) * filled * real(shape.m) / m;
  const double right_tiles = products * each / rows * depth * bytes_per_element(shape.right);
  const double right = right_tiles * filled * real(shape.n) / n;
  const double sums =
      area * real(shape.m) / m * bytes_per_element(k_ways > 1 ? formats_.accumulate : formats_.precision);

  const double tiles = area * depth / real(pe.tile.m * pe.tile.k * pe.tile.n);
  const double rate = shape.weighted ? matrix_rate_ : attention_rate_;
  OpCost cost{.compute = Seconds(2 * area * depth * density * real(pe.passes[index_of(shape.right)]) / rate) +
                         pe.tile_overhead * tiles,
              .memory = Seconds((left + right + sums) / pe.memory_bandwidth.real()),
              .pes = static_cast<Count>(used),
              .supersteps = k_ways > 1 ? 2 : 1,
              .footprint = left + right + sums};
  // An array that takes one row at a time keeps its right operand; one that takes whole tiles loads it for
  // each.
  const double loaded = right_tiles * (pe.tile.m == 1 ? 1 : rows / real(pe.tile.m));
  if (pe.operand_load) cost.memory = std::max(cost.memory, Seconds(loaded / pe.operand_load.real()));
  const Seconds swapping = pe.swap_time * (loaded / size_of(pe.tile.k * pe.tile.n, shape.right).real());
  cost.compute += swapping;
  cost.memory += swapping;
  if (used == 1) return cost;

  const double moving = rows >= m && shape.right_is_stored ? 0 : right;
  const double reduced = k_ways > 1 ? sums : 0;
  // All that a PE receives comes down its ramp; with two NoCs, each operand has one.
  const bool one_port = noc.topology == NocTopology::crossbar;
  const double busiest =
      noc.topology == NocTopology::dual_torus ? std::max(left, moving + reduced) : left + moving + reduced;
  cost.noc = Seconds(busiest / (noc.link_bandwidth.real() * noc.efficiency));
  const double exchanges = k_ways > 1 ? 2 : 1;
  cost.latency = noc.hop_latency * (one_port ? exchanges : system_->hops_across(used)) +
                 noc.ramp_latency * (2 * (1 + (one_port ? exchanges - 1 : std::log2(real(k_ways)))));
  cost.noc_byte_hops = (left + moving + reduced) * used;
  return cost;
}

OpCost CostModel::one_pass(const Product& shape, Count pes) const {
  OpCost best = partition(shape, pes, 1, false);
  Seconds least = total(best);
  for (Count k_ways = 1; k_ways <= std::min(pes, ceil_div(shape.k, system_->pe.tile.k)); k_ways *= 2) {
    for (const bool stationary : {false, true}) {
      if (stationary && !shape.right_is_stored) continue;
      const OpCost cost = partition(shape, pes, k_ways, stationary);
      if (const Seconds time = total(cost); time < least) {
        least = time;
        best = cost;
      }
    }
  }
  return best;
}

/// Where a PE has to hold all that it works on, a large product runs as equal smaller ones in turn. They are
/// cut along the longest extent, and each exchanges its own operands.
OpCost CostModel::product(const Product& shape, Count pes) const {
  const double room = system_->pe.memory.real() * system_->software.kernels.temporary_share;
  OpCost best = one_pass(shape, pes);
  const std::array extents{&Product::batch, &Product::m, &Product::n, &Product::k};
  std::array<Count, extents.size()> ways{1, 1, 1, 1};
  for (Product part = shape; room > 0 && best.footprint > room; best = one_pass(part, pes)) {
    const auto longest = std::ranges::max_element(extents, {}, [&](auto extent) { return part.*extent; });
    const auto cut = part.batch > 1 ? extents.begin() : longest;
    if (part.**cut == 1) break;
    Count& parts = ways.at(cut - extents.begin());
    parts += 1 + parts / 4;
    part.** cut = ceil_div(shape.**cut, parts);
  }
  Count passes = 1;
  for (const auto [extent, parts] : std::views::zip(extents, ways))
    passes *= ceil_div(shape.*extent, ceil_div(shape.*extent, parts));
  for (const auto time : {&OpCost::compute, &OpCost::memory, &OpCost::noc, &OpCost::latency})
    best.*time = best.*time * passes;
  best.noc_byte_hops *= real(passes);
  best.supersteps *= passes;
  // A filter with few channels would fill little of a tile, and needs no padding on the vector unit.
  if (const Seconds filtering(shape.flops().real() / real(pes) / vector_rate_);
      shape.convolves && filtering < best.compute)
    best = {.compute = filtering, .pes = pes};
  best.flops = shape.flops().real() * shape.executed * (shape.weighted ? density_ : 1);
  return best;
}

/// `grouped` products depend on none of the others, so their latencies overlap.
OpCost CostModel::products(const std::vector<Product>& shapes, Count pes, bool grouped) const {
  OpCost cost;
  for (const Product& shape : shapes) {
    const OpCost part = product(shape, pes);
    cost.compute += part.compute * (grouped ? 1 / system_->software.kernels.expert_efficiency : 1);
    cost.memory += part.memory;
    cost.noc += part.noc;
    cost.latency = grouped ? std::max(cost.latency, part.latency) : cost.latency + part.latency;
    cost.supersteps =
        grouped ? std::max(cost.supersteps, part.supersteps) : cost.supersteps + part.supersteps;
    cost.flops += part.flops;
    cost.noc_byte_hops += part.noc_byte_hops;
    cost.pes = std::max(cost.pes, part.pes);
  }
  return cost;
}

/// The time of the PEs that have the most tokens, with the work of all.
OpCost CostModel::busiest_expert(const Op& op, Count pes) const {
  const Count together = ceil_div(op.experts, pes);
  std::vector<Product> busiest;
  Flops own;
  Flops all;
  Count left = together;
  for (Product set : op.products) {
    all += set.flops();
    set.batch = std::min(set.batch, left);
    left -= set.batch;
    own += set.flops();
    if (set.batch > 0) busiest.push_back(set);
  }
  OpCost cost = products(busiest, std::max<Count>(pes / op.experts, 1), true);
  cost.flops *= all / own;
  cost.noc_byte_hops *= all / own;
  cost.pes *= ceil_div(op.experts_at_work(), together);
  return cost;
}

/// Each PE takes a block of queries through the blocks of keys that the mask leaves it, and where those are
/// fewer than the PEs, the context is split. The softmax of one block runs beside the products of the next.
OpCost CostModel::fused_attention(const Op& op, Count pes) const {
  const ProcessingElement& pe = system_->pe;
  const double width = bytes_per_element(formats_.activations);
  std::vector<Product> absorbed;
  OpCost cost;
  double scores = 0;
  double query_blocks = 0;
  double streamed = 0;
  for (std::size_t index = 0; index < op.products.size(); ++index) {
    const Product& product = op.products[index];
    if (product.weighted) absorbed.push_back(product);
    if (product.weighted) continue;
    // Forward, the scores and their mix alternate. Backward, all products follow from the first, the scores.
    const bool is_backward = op.products.size() % 2 == 1 && !op.products[0].counted;
    const Product& shape = op.products[is_backward ? 0 : index / 2 * 2];
    const double depth = product.flops().real() / (2 * real(shape.batch) * real(shape.m) * real(shape.n));
    // A block's queries, keys, values and sums have to fit in a PE.
    const double block = std::clamp(pe.memory.real() / (real(shape.k) * (3 * width + 4)), 1.0,
                                    real(system_->software.kernels.attention_block));
    const double queries = real(shape.batch) * real(ceil_div(shape.m, pe.tile.m) * pe.tile.m);
    // Tiles that the mask cuts through are computed whole.
    const double keys = std::min(real(shape.n) * shape.executed + real(pe.tile.n - 1) / 2,
                                 real(ceil_div(shape.n, pe.tile.n) * pe.tile.n));
    cost.compute +=
        Seconds(2 * queries * keys * depth * real(pe.passes[index_of(product.right)]) / attention_rate_);
    cost.flops += product.flops().real() * product.executed;
    const double blocks = real(shape.batch) * std::ceil(real(shape.m) / block);
    if (!shape.right_is_stored) streamed += blocks * keys * depth * width;
    if (&product != &shape) continue;
    scores += queries * keys;
    query_blocks += blocks;
  }
  cost.pes = static_cast<Count>(std::clamp(std::ceil(scores / real(pe.tile.m * pe.tile.n)), 1.0, real(pes)));
  const double share = 1 / real(cost.pes);
  const Seconds softmax(op.vector_flops().real() /
                        (pe.vector.rate(formats_.activations).real() * pe.vector.efficiency *
                         system_->software.kernels.softmax_efficiency));
  const Seconds work = std::max(cost.compute, softmax) + pe.attention_ramp * query_blocks;
  // Under a mask the blocks differ in length, so the PEs end about half of a block apart.
  const double tail = op.products[0].executed < 1 ? std::min(1 / query_blocks, share) *
                                                        std::min(query_blocks * share, 1.0) * (1 - share) / 2
                                                  : 0;
  cost.compute = work * (share + tail);
  cost.memory = Seconds(streamed * share / pe.memory_bandwidth.real());
  if (cost.pes > 1) {
    const Noc& noc = system_->noc;
    cost.noc = Seconds(streamed * share / (noc.link_bandwidth.real() * noc.efficiency));
    cost.noc_byte_hops = streamed;
    cost.latency = noc.hop_latency * system_->hops_across(real(cost.pes)) + noc.ramp_latency * 2;
  }
  const OpCost rest = products(absorbed, pes, false);
  cost.compute += rest.compute;
  cost.flops += rest.flops;
  return cost;
}

OpCost CostModel::of(const Block& block, const Op& op, Count pes, bool experts_apart) const {
  const Kernels& kernels = system_->software.kernels;
  const bool grouped = op.experts_at_work() > 0;
  const bool in_blocks = op.kind == OpKind::attention && kernels.attention_block > 0;
  OpCost cost = in_blocks                  ? fused_attention(op, pes)
                : grouped && experts_apart ? busiest_expert(op, pes)
                                           : products(op.products, pes, grouped);
  const bool by_rows = kernels.row_rate && op.rows > 0;
  const Wide elements = std::max(op.elements, op.writes.empty() ? 0 : op.writes[0].elements);
  const Wide pieces = by_rows ? op.rows : elements;
  if (op.products.empty()) cost.pes = static_cast<Count>(std::clamp<Wide>(pieces, 1, pes));
  const double each =
      pieces == elements ? real(ceil_div(op.elements, cost.pes)) : real(op.elements) / real(cost.pes);
  if (!in_blocks) cost.compute += Seconds(each * real(op.flops_per_element) / vector_rate_);
  cost.flops += op.vector_flops().real();
  cost.supersteps = std::max<Count>(cost.supersteps, 1);
  if (op.kind == OpKind::reduction && cost.pes > 1) {
    ++cost.supersteps;
    // A row's statistic is gathered along one side of the group and sent back.
    cost.latency +=
        system_->noc.hop_latency * system_->hops_across(real(cost.pes)) + system_->noc.ramp_latency * 4;
  }
  for (const auto time : {&OpCost::compute, &OpCost::memory, &OpCost::noc})
    cost.*time = cost.*time * op.share;
  cost.flops *= op.share;
  cost.noc_byte_hops *= op.share;

  for (const auto* accesses : {&op.reads, &op.writes}) {
    for (const Access& access : *accesses) cost.sram_bytes += block.bytes(access).real();
  }
  cost.memory =
      std::max(cost.memory, Seconds(cost.sram_bytes / real(cost.pes) / system_->pe.memory_bandwidth.real()));
  if (by_rows) {
    // A reduction reads its row twice, for the statistic and to apply it, and writes it once.
    const double passes = op.kind == OpKind::reduction ? 1.5 : 1;
    cost.memory =
        std::max(cost.memory, Seconds(passes * cost.sram_bytes / real(cost.pes) / kernels.row_rate.real()));
  }
  cost.compute = std::max(cost.compute, Seconds(cost.flops / real(pes) / peak_.real()));
  return cost;
}

}  // namespace dfsim
