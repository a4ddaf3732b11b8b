#include "mapping/lowering/block_lowering.h"

#include <algorithm>
#include <utility>

#include "mapping/lowering/collective_plan.h"
#include "mapping/passes/extract.h"

namespace dfsim {
namespace {

bool is_collective(const Op& op) {
  return op.kind == OpKind::collective;
}

/// The copies of a group that tile `all`, which holds it: those inside its stride, and those beyond its end.
void add_other_groups(std::vector<CopyAxis>& axes, CopyAxis all, Count members, Count stride) {
  const Count inside = stride / all.stride;
  axes.insert(axes.end(), {{inside, all.stride}, {all.count / (inside * members), stride * members}});
}

}  // namespace

BlockLowering::BlockLowering(ProgramBuilder& builder, LowerOps lower_ops, LoweringOptions options)
    : builder_(&builder),
      mapping_(&builder.mapping()),
      lower_ops_(std::move(lower_ops)),
      options_(options),
      collectives_(builder, options.scheduled) {}

RoutineId BlockLowering::add_routine(Thread thread, std::vector<CopyAxis> axes, int block) {
  Routine routine{
      .name = thread.name, .axes = std::move(axes), .scheduled = options_.scheduled, .block = block};
  routine.threads.push_back(std::move(thread));
  return builder_->add(std::move(routine));
}

void BlockLowering::add_exchanges(Thread& thread, const Exchanges& exchanges, CopyAxis replicas) {
  const CopyAxis tensor = mapping_->tensor_axis();
  for (const Exchange& exchange : exchanges) {
    if (exchange.members == 1) continue;
    const bool within_tp = exchange.stride < tensor.count;
    std::vector<CopyAxis> others{within_tp ? replicas : tensor};
    add_other_groups(others, within_tp ? tensor : replicas, exchange.members, exchange.stride);
    std::erase_if(others, [](const CopyAxis& axis) { return axis.count == 1; });
    const auto run = [&](Thread& on, CopyAxis parallel) {
      collectives_.run(on, exchange.kind, exchange.bytes, {exchange.members, exchange.stride}, parallel,
                       exchange.copies_a_token);
    };
    if (others.empty() || (others.size() == 1 && !within_tp && tensor.count > 1)) {
      run(thread, within_tp ? CopyAxis{} : tensor);
      continue;
    }
    const auto [routine, is_new] = exchanges_.try_emplace({exchange, replicas.count});
    if (is_new) {
      Thread each{std::string(name_of(exchange.kind)) + " of a group"};
      run(each, {});
      routine->second = add_routine(std::move(each), std::move(others));
    }
    thread.call(routine->second);
  }
}

RoutineId BlockLowering::beside(RoutineId work, const Exchanges& exchanges, Role role) {
  if (exchanges.empty()) return work;
  const auto [routine, is_new] = overlaps_.try_emplace({work, exchanges});
  if (!is_new) return routine->second;
  const std::vector<CopyAxis> chips{mapping_->tensor_axis(), mapping_->coupled_axis()};
  Thread sending{"communication"};
  add_exchanges(sending, exchanges, mapping_->coupled_axis());
  const RoutineId collectives = add_routine(std::move(sending));

  Routine both{.name = builder_->program().routines[work].name + " beside communication",
               .threads = {{"computation"}, {"communication"}}};
  Thread lending{"lent PEs"};
  if (mapping_->system().software.overlap.pe_share > 0) {
    Seconds busy;
    for (const Exchange& each : exchanges) {
      if (each.members > 1)
        busy += plan_collective(
                    *builder_,
                    {each.kind, each.bytes, {each.members, each.stride}, {}, each.copies_a_token, false})
                    .time;
    }
    builder_->lend_pes(lending, busy);
  }
  if (!lending.steps.empty()) both.threads[0].call(add_routine(std::move(lending), chips));
  both.threads[0].call(work);
  both.threads[1].call(collectives);
  if (const TierId tier = mapping_->tier_of(role); tier != sram) {
    // What a chip sends it reads from its memory, and what it receives it writes there.
    Bytes bytes;
    for (const Exchange& each : exchanges)
      bytes +=
          (each.bytes - ceil_div(each.bytes, each.members)) * (each.kind == Collective::all_reduce ? 4 : 2);
    Thread copying{"buffers of collectives"};
    copying.send(builder_->add(builder_->memory_route(tier, bytes, false).deliver().done()), Until::left);
    both.threads.emplace_back(Thread{copying.name}).call(add_routine(copying, chips));
  }
  return routine->second = builder_->add(std::move(both));
}

Exchange BlockLowering::exchange_of(const Block& ops, const Op& op) const {
  const CopyAxis group = mapping_->axis_of(op.group);
  return {op.collective, size_of(op.elements, ops.tensors[op.reads[0].tensor].format), group.count,
          group.stride, op.group == Group::experts ? mapping_->workload().model()->experts.active : 1};
}

Count BlockLowering::host_of(const Block& ops, Count collective) const {
  const bool overlaps = mapping_->workload().trains() && !options_.scheduled &&
                        mapping_->system().software.overlap.tp_pieces > 1;
  if (!overlaps || ops.ops[collective].group == Group::experts) return none;
  // A gather feeds the operator after it, and a sum follows the one that makes its terms.
  const Count step = ops.ops[collective].collective == Collective::all_gather ? 1 : -1;
  Count host = collective;
  while (host >= 0 && host < std::ssize(ops.ops) && is_collective(ops.ops[host])) host += step;
  return host >= 0 && host < std::ssize(ops.ops) && !ops.ops[host].products.empty() ? host : none;
}

void BlockLowering::add_range(Thread& thread, const Block& ops) {
  if (mapping_->coupled_axis().count == 1 || ops.ops.front().phase == Phase::update)
    return lower_ops_(thread, ops);
  Thread each{thread.name + " of a replica"};
  lower_ops_(each, ops);
  thread.call(add_routine(std::move(each), {mapping_->coupled_axis()}));
}

/// Operators wait for the first piece of what they gather, and the last piece of their sums follows them. The
/// other pieces travel while they run.
void BlockLowering::add_with_neighbours(Thread& thread, const Block& ops, Exchanges before, Exchanges after) {
  if (before.empty() && after.empty()) return add_range(thread, ops);
  Exchanges hidden;
  for (Exchanges* exposed : {&before, &after}) {
    for (Exchange& exchange : *exposed) {
      const Bytes piece = ceil_div(exchange.bytes, mapping_->system().software.overlap.tp_pieces);
      hidden.push_back(exchange);
      hidden.back().bytes -= exchange.bytes = piece;
    }
  }
  Thread work{ops.name + "." + ops.ops.front().name};
  add_range(work, ops);
  add_exchanges(thread, before, mapping_->coupled_axis());
  thread.call(beside(add_routine(std::move(work)), hidden, Role::activation));
  add_exchanges(thread, after, mapping_->coupled_axis());
}

void BlockLowering::add_ops(Thread& outer, const Block& ops) {
  const Extractor part(ops);
  const Count size = std::ssize(ops.ops);
  std::map<Count, std::pair<Exchanges, Exchanges>> by_host;
  for (Count op = 0; op < size; ++op) {
    const Count host = is_collective(ops.ops[op]) ? host_of(ops, op) : none;
    if (host != none)
      (host > op ? by_host[host].first : by_host[host].second).push_back(exchange_of(ops, ops.ops[op]));
  }
  // The tokens of one micro-batch travel while the layer works on another's.
  const bool defers = mapping_->workload().trains() && !options_.scheduled &&
                      mapping_->system().software.overlap.ep && mapping_->expert_axis().count > 1;
  Exchanges deferred;
  Thread inner{outer.name + " without its all-to-alls"};
  Thread& thread = defers ? inner : outer;
  for (Count first = 0, last = 1; first < size; first = last++) {
    if (const Op& op = ops.ops[first]; is_collective(op)) {
      if (defers && op.group == Group::experts) {
        deferred.push_back(exchange_of(ops, op));
      } else if (host_of(ops, first) == none) {
        add_exchanges(thread, {exchange_of(ops, op)}, mapping_->coupled_axis());
      }
      continue;
    }
    const auto stands_alone = [&](Count op) { return !options_.fuses_ranges && by_host.contains(op); };
    while (last < size && !is_collective(ops.ops[last]) && !stands_alone(first) && !stands_alone(last))
      ++last;
    add_with_neighbours(thread, last - first == size ? ops : part(first, last),
                        by_host.contains(first) ? by_host.at(first).first : Exchanges(),
                        by_host.contains(last - 1) ? by_host.at(last - 1).second : Exchanges());
  }
  if (defers) outer.call(beside(add_routine(std::move(inner)), deferred, Role::activation));
}

}  // namespace dfsim
