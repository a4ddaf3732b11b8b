#include "mapping/lowering/collective_plan.h"

#include <cmath>
#include <utility>

namespace dfsim {
namespace {

constexpr Count most_slices = 128;

/// What a collective does on one of its levels, or on one axis of a level.
struct Leg {
  std::size_t place;  ///< Counted from the innermost.
  Collective kind;
};

std::vector<Leg> legs_of(Collective kind, std::size_t places) {
  std::vector<Leg> legs;
  if (kind == Collective::reduce) {
    for (std::size_t place = 0; place < places; ++place) legs.push_back({place, kind});
    return legs;
  }
  const bool both = kind == Collective::all_reduce;
  if (both || kind == Collective::reduce_scatter) {
    for (std::size_t place = 0; place + 1 < places; ++place)
      legs.push_back({place, Collective::reduce_scatter});
  }
  legs.push_back({places - 1, kind});
  if (kind == Collective::reduce_scatter) return legs;
  for (std::size_t place = places - 1; place-- > 0;)
    legs.push_back({place, both ? Collective::all_gather : kind});
  return legs;
}

PlanPart in_turn(std::vector<PlanPart> parts, Count repeats = 1) {
  Seconds time;
  for (const PlanPart& part : parts) time += part.time;
  return {.parts = std::move(parts), .repeats = repeats, .time = time * repeats};
}

PlanPart side_by_side(std::vector<PlanPart> parts) {
  if (parts.size() == 1) return std::move(parts[0]);
  const Seconds time = std::ranges::max_element(parts, {}, &PlanPart::time)->time;
  return {.parts = std::move(parts), .side_by_side = true, .time = time};
}

Bytes share_of_buffer(Bytes bytes, double share, Count multiple) {
  return ceil_div(Bytes(static_cast<Wide>(std::ceil(bytes.real() * share))), multiple) * multiple;
}

class CollectivePlanner {
 public:
  CollectivePlanner(const ProgramBuilder& builder, const GroupCollective& job, bool eager)
      : builder_(builder), job_(job), eager_(eager), rows_(rows_of(builder.network(), job.group)) {
    const auto level_of = [&](std::size_t row) { return builder.network().axes()[rows_[row].axis].level; };
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      if (row == 0 || level_of(row) != level_of(row - 1)) levels_.emplace_back();
      levels_.back().push_back(row);
    }
  }

  CollectivePlan run() const {
    const bool may_slice = levels_.size() > 1 && builder_.mapping().settings.message_chunks == 0;
    std::vector<PlanPart> options;
    for (Count slices = 1; slices <= (may_slice ? most_slices : 1); slices *= 2)
      options.push_back(pipeline(slices));
    CollectivePlan plan{.messages = simplest_fast(std::move(options))};
    const Seconds wait = eager_ ? Seconds() : builder_.system().software.collectives.rendezvous;
    if (wait) plan.rendezvous = along(0, job_.kind, {}, {});
    plan.time = wait + plan.messages.time;
    return plan;
  }

 private:
  using Rows = std::vector<std::size_t>;

  bool shrinks() const { return job_.kind != Collective::all_to_all && !moves_whole(job_.kind); }
  Count members_of(const Rows& rows) const {
    Count members = 1;
    for (const std::size_t row : rows) members *= rows_[row].members.count;
    return members;
  }

  /// Along the `idle` rows only the first member takes part.
  RowCollective along(std::size_t row, Collective kind, Bytes bytes, const Rows& idle) const {
    std::vector<CopyAxis> parallel{job_.others};
    for (std::size_t other = 0; other < rows_.size(); ++other) {
      if (other != row && std::ranges::count(idle, other) == 0) parallel.push_back(rows_[other].members);
    }
    return {kind,     bytes,          rows_[row],
            parallel, job_.scheduled, eager_ ? builder_.system().software.collectives.eager_efficiency : 1};
  }

  /// A collective along each of a level's rows in turn, with the innermost given first.
  std::vector<PlanPart> along_each(const Rows& order, Collective kind, Bytes bytes) const {
    std::vector<PlanPart> parts;
    for (const Leg& leg : legs_of(kind, order.size())) {
      Rows inner(order.begin(), order.begin() + static_cast<Count>(leg.place));
      const Bytes part = shrinks() ? ceil_div(bytes, members_of(inner)) : bytes;
      // A broadcast has reached only the first member of the inner rows so far, and a reduce has left its
      // sums there. A gather has left its pieces with the first member of the outer rows.
      for (std::size_t row = 0; row < std::ranges::min(order); ++row) inner.push_back(row);
      if (!moves_whole(kind)) inner.clear();
      if (kind == Collective::gather) {
        inner.assign(order.begin() + static_cast<Count>(leg.place) + 1, order.end());
        for (std::size_t row = std::ranges::max(order) + 1; row < rows_.size(); ++row) inner.push_back(row);
      }
      const auto plan = std::make_shared<RowPlan>(
          plan_row(builder_, along(order[leg.place], leg.kind, part, inner), eager_));
      parts.push_back({.row = plan, .time = plan->time});
    }
    return parts;
  }

  /// Each axis starts a part of the buffer, as large as its links are many, and the parts change axes
  /// together.
  PlanPart on_all_axes(Rows order, Collective kind, Bytes bytes) const {
    const auto links = [&](std::size_t row) {
      return (has_two_ways(rows_[row], builder_.network().axes()[rows_[row].axis]) ? 2 : 1) /
             real(rows_[row].step);
    };
    double all_links = 0;
    for (const std::size_t row : order) all_links += links(row);
    std::vector<std::vector<PlanPart>> rounds(legs_of(kind, order.size()).size());
    for (std::size_t turn = 0; turn < order.size(); ++turn) {
      const double share = shrinks() ? links(order[0]) / all_links : 1 / real(std::ssize(order));
      std::vector<PlanPart> parts = along_each(order, kind, share_of_buffer(bytes, share, members_of(order)));
      for (std::size_t round = 0; round < rounds.size(); ++round)
        rounds[round].push_back(std::move(parts[round]));
      std::rotate(order.begin(), order.begin() + 1, order.end());
    }
    std::vector<PlanPart> parts;
    parts.reserve(rounds.size());
    for (std::vector<PlanPart>& round : rounds) parts.push_back(side_by_side(std::move(round)));
    return in_turn(std::move(parts));
  }

  /// The part of a buffer that a chip has on a level.
  Bytes bytes_on(std::size_t level, Bytes bytes) const {
    Count inside = 1;
    for (std::size_t inner = 0; inner < level; ++inner) inside *= members_of(levels_[inner]);
    if (shrinks()) return ceil_div(bytes, inside);
    if (level == 0 || job_.copies_a_token == 1) return bytes;
    // A token goes once to each group that any of its copies is for, and those are drawn evenly.
    const double groups = real(job_.group.count) / real(inside);
    const double copies = real(job_.copies_a_token);
    return share_of_buffer(bytes, groups * (1 - std::pow(1 - 1 / groups, copies)) / copies,
                           members_of(levels_[level]));
  }

  PlanPart on_level(const Leg& leg, Bytes slice) const {
    const Rows& rows = levels_[leg.place];
    const Bytes bytes = bytes_on(leg.place, slice);
    std::vector<PlanPart> options{in_turn(along_each(rows, leg.kind, bytes))};
    if (rows.size() > 1 && builder_.mapping().settings.algorithm != Algorithm::ring)
      options.push_back(on_all_axes(rows, leg.kind, bytes));
    return simplest_fast(std::move(options));
  }

  /// A switch that sums can scatter one slice while it gathers another, which is the traffic of an
  /// all-reduce.
  PlanPart both_legs(std::size_t level, Bytes slice, PlanPart apart) const {
    if (!builder_.network().axes()[rows_[levels_[level][0]].axis].level->reduces) return apart;
    PlanPart at_once = on_level({level, Collective::all_reduce}, slice);
    const RowPlan* row = at_once.parts[0].row.get();
    const bool gains = row != nullptr && row->method == Method::in_switch && at_once.time < apart.time;
    return gains ? std::move(at_once) : std::move(apart);
  }

  /// Slices of the buffer follow each other through the levels, which move on to their next slices together.
  PlanPart pipeline(Count slices) const {
    const Bytes slice =
        slices == 1 ? job_.bytes : ceil_div(job_.bytes, slices * job_.group.count) * job_.group.count;
    const std::vector<Leg> legs = legs_of(job_.kind, levels_.size());
    std::vector<PlanPart> stages;
    stages.reserve(legs.size());
    for (const Leg& leg : legs) stages.push_back(on_level(leg, slice));
    if (slices == 1) return in_turn(std::move(stages));

    const Count depth = std::ssize(legs);
    std::vector<PlanPart> beats;
    for (Count beat = 0; beat < slices + depth - 1; beat += beats.back().repeats) {
      std::vector<PlanPart> busy;
      for (std::size_t level = 0; level < levels_.size(); ++level) {
        std::vector<PlanPart> own;
        for (Count stage = std::max<Count>(beat - slices + 1, 0); stage <= std::min(beat, depth - 1);
             ++stage) {
          if (legs[stage].place == level) own.push_back(stages[stage]);
        }
        if (own.size() == 1) busy.push_back(own[0]);
        if (own.size() == 2) busy.push_back(both_legs(level, slice, in_turn(own)));
      }
      const bool is_full = beat >= depth - 1 && beat < slices;
      beats.push_back(in_turn({side_by_side(std::move(busy))}, is_full ? slices - beat : 1));
    }
    return in_turn(std::move(beats));
  }

  const ProgramBuilder& builder_;
  const GroupCollective& job_;
  bool eager_;
  std::vector<Row> rows_;
  std::vector<Rows> levels_;
};

}  // namespace

CollectivePlan plan_collective(const ProgramBuilder& builder, const GroupCollective& collective) {
  CollectivePlan plan = CollectivePlanner(builder, collective, false).run();
  // Sums in a switch and a direct all-reduce in two steps need the rendezvous, so naming them asks for it.
  const Algorithm named = builder.mapping().settings.algorithm;
  const bool must_meet = named == Algorithm::in_switch ||
                         (named == Algorithm::direct && collective.kind == Collective::all_reduce);
  if (!plan.rendezvous || must_meet) return plan;
  CollectivePlan eager = CollectivePlanner(builder, collective, true).run();
  return eager.time < plan.time ? std::move(eager) : std::move(plan);
}

}  // namespace dfsim
