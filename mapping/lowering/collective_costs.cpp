#include "mapping/lowering/collective_costs.h"

#include <bit>
#include <cstdint>

namespace dfsim {
namespace {

/// A ring is a pipeline already, and chunks only hide its latency.
constexpr Count most_ring_chunks = 4;
constexpr Count most_relay_chunks = 1024;
/// Bounds the events of a broadcast or a tree, which has a thread for each member.
constexpr Count most_relayed_messages = 1 << 22;

Algorithm algorithm_of(Method method) {
  constexpr std::array algorithms{Algorithm::ring,   Algorithm::two_way_ring, Algorithm::two_way_ring,
                                  Algorithm::tree,   Algorithm::tree,         Algorithm::direct,
                                  Algorithm::direct, Algorithm::in_switch};
  return algorithms.at(static_cast<std::size_t>(method));
}

Count levels_of_tree(Count members) {
  return static_cast<Count>(std::bit_width(static_cast<std::uint64_t>(members)));
}

/// What each method takes on an idle network. docs/collectives.md has the equations.
class RowCosts {
 public:
  RowCosts(const ProgramBuilder& builder, const RowCollective& job, bool eager)
      : job_(job),
        settings_(builder.mapping().settings),
        library_(builder.system().software.collectives),
        axis_(builder.network().axes()[job.row.axis]),
        is_outer_(is_outer(builder, job.row)),
        eager_(eager),
        size_(job.row.members.count),
        links_(axis_.relays() ? job.row.step : 1),
        latency_(step_latency(builder, job.row)),
        piece_(ceil_div(job.bytes, size_)) {}

  RowPlan plan() const {
    std::vector<RowPlan> plans;
    for (const Method method : methods()) plans.push_back(in_chunks(method));
    std::ranges::stable_sort(plans, {}, [&](const RowPlan& plan) { return messages(plan); });
    // Among few members, no method has so many messages that a slower one is worth taking.
    RowPlan best = size_ <= most_unlike_members ? *std::ranges::min_element(plans, {}, &RowPlan::time)
                                                : simplest_fast(plans);
    best.collective = job_;
    best.collective.payload_share *= packet_share(best.method);
    return best;
  }

 private:
  bool is(Collective kind) const { return job_.kind == kind; }
  bool switched() const { return axis_.shape == NetworkAxis::Shape::switched; }
  Count phases() const { return is(Collective::all_reduce) ? 2 : 1; }
  /// The most places that a message goes the shorter way.
  Count farthest() const { return job_.row.closed ? size_ / 2 : size_ - 1; }
  Seconds wire(Bytes bytes) const {
    const double share = axis_.level->efficiency * library_.efficiency * job_.payload_share;
    return bytes * links_ / (axis_.level->bandwidth * share);
  }

  /// A link's ends handle fewer packets each way while they both send and receive.
  double packet_share(Method method) const {
    return method == Method::two_way && job_.kind != Collective::broadcast ? axis_.level->two_way_share : 1;
  }

  bool can_run(Method method) const {
    const bool broadcasts = moves_whole(job_.kind);
    const bool keeps_schedule = !job_.scheduled || !axis_.relays();
    switch (method) {
      case Method::ring:
        return true;
      case Method::two_way:
        return !(job_.scheduled && switched());
      case Method::halves:
        return broadcasts && job_.row.closed && size_ > 2 && !switched();
      case Method::tree:
        return (broadcasts || is(Collective::all_reduce)) && !job_.scheduled;
      case Method::doubling:
        return !broadcasts && keeps_schedule;
      case Method::direct:
        return keeps_schedule && !(eager_ && is(Collective::all_reduce));
      case Method::one_shot:
        return keeps_schedule && is(Collective::all_reduce);
      case Method::in_switch:
        return switched() && axis_.level->reduces && !broadcasts && !eager_;
    }
    return false;
  }

  /// A named algorithm keeps its textbook form.
  bool is_named(Method method) const {
    return algorithm_of(method) == settings_.algorithm && method != Method::one_shot &&
           (method != Method::doubling || !is(Collective::all_reduce));
  }

  bool is_offered(Method method) const {
    const Algorithm algorithm = algorithm_of(method);
    // On a long row, messages that skip members only crowd the links between them.
    const bool skips = algorithm == Algorithm::tree || algorithm == Algorithm::direct;
    if (skips && axis_.relays() && size_ > most_unlike_members) return false;
    return std::ranges::count(is_outer_ ? library_.outer_algorithms : library_.algorithms,
                              name_of(algorithm)) > 0;
  }

  std::vector<Method> methods() const {
    if (is(Collective::all_to_all) || is(Collective::gather))
      return {settings_.algorithm == Algorithm::ring ? Method::ring : Method::direct};
    std::vector<Method> named;
    std::vector<Method> offered;
    for (const Method method : {Method::ring, Method::two_way, Method::halves, Method::doubling, Method::tree,
                                Method::direct, Method::one_shot, Method::in_switch}) {
      if (can_run(method) && is_named(method)) named.push_back(method);
      if (can_run(method) && is_offered(method)) offered.push_back(method);
    }
    if (!named.empty()) return named;
    // Along a row of links, one way is never faster than both.
    if (axis_.relays() && std::ranges::count(offered, Method::two_way) > 0) std::erase(offered, Method::ring);
    return offered.empty() ? std::vector{Method::ring} : offered;
  }

  /// Zero where chunks do not apply.
  Count most_chunks(Method method) const {
    if (moves_whole(job_.kind) || method == Method::tree)
      return std::clamp<Count>(most_relayed_messages / size_, 1, most_relay_chunks);
    const bool is_ring = method == Method::ring || method == Method::two_way;
    return is_ring && !is(Collective::all_to_all) && !is(Collective::gather) ? most_ring_chunks : 0;
  }

  RowPlan in_chunks(Method method) const {
    const Count given = job_.scheduled || most_chunks(method) == 0 ? 1 : settings_.message_chunks;
    const Count most = given > 0 ? given : most_chunks(method);
    std::vector<RowPlan> plans;
    for (Count chunks = std::max<Count>(given, 1); chunks <= most; chunks *= 2)
      plans.push_back({{}, method, chunks, time(method, chunks)});
    return simplest_fast(std::move(plans));
  }

  /// About how many messages are simulated.
  Count messages(const RowPlan& plan) const {
    if (plan.method == Method::in_switch) return 2;
    if (moves_whole(job_.kind) || plan.method == Method::tree) return plan.chunks * phases() * size_;
    const Count steps = plan.method == Method::doubling ? levels_of_tree(size_ - 1) : size_ - 1;
    return plan.chunks * steps * (plan.method == Method::one_shot ? 1 : phases());
  }

  Seconds time(Method method, Count chunks) const {
    if (is(Collective::all_to_all)) return to_all(piece_, method == Method::ring);
    if (is(Collective::gather)) return gather(method == Method::ring);
    if (moves_whole(job_.kind)) return broadcast(method, chunks);
    switch (method) {
      case Method::tree:
        return down_a_tree(chunks) * 2;
      case Method::doubling:
        return doubling() * phases();
      case Method::direct:
        return to_all(piece_, false) * phases();
      case Method::one_shot:
        return to_all(job_.bytes, false);
      case Method::in_switch:
        return latency_ * phases() + wire(piece_ * (size_ + phases() - 1));
      default:
        return ring(method == Method::two_way, chunks);
    }
  }

  Seconds ring(bool two_way, Count chunks) const {
    const bool both_ways = two_way && has_two_ways(job_.row, axis_);
    const Seconds latency = latency_ * (two_way ? 1 : mean_hops_one_way(job_.row));
    Seconds total;
    Seconds drain;
    for (const auto& [bytes, count] : ring_steps(job_, both_ways)) {
      const Seconds chunk =
          wire(ceil_div(bytes, chunks)) *
          ((both_ways && switched() ? 2 : 1) / packet_share(two_way ? Method::two_way : Method::ring));
      const Seconds step = std::max(latency + chunk, chunk * chunks);
      total += step * count;
      drain = latency + chunk * chunks - step;
    }
    // The two phases of an all-reduce along an open row each drain.
    return total + drain * (two_way && !job_.row.closed && !runs_as_closed(job_) ? phases() : 1);
  }

  /// Each member sends each other one so many bytes.
  Seconds to_all(Bytes bytes, bool one_way) const {
    if (!axis_.relays()) return latency_ + wire(bytes) * (switched() ? size_ - 1 : 1);
    const Count places = one_way ? size_ - 1 : farthest();
    const Count on_busiest_link = job_.row.closed ? places * (places + 1) / 2 : size_ * size_ / 4;
    return latency_ * places + wire(bytes) * on_busiest_link;
  }

  Seconds gather(bool one_way) const {
    if (!axis_.relays()) return to_all(piece_, one_way);
    return (latency_ + wire(piece_)) +
           std::max(latency_, wire(piece_)) * ((one_way ? size_ - 1 : farthest()) - 1);
  }

  Seconds doubling() const {
    Seconds total;
    for (Count distance = 1; distance < size_; distance *= 2) {
      const Count shorter = std::min(distance, size_ - distance);
      const Count around = job_.row.closed ? shorter : size_ - shorter;
      total += latency_ + wire(piece_ * shorter);
      if (axis_.relays()) total += latency_ * (around - 1) + wire(piece_ * shorter) * (shorter - 1);
    }
    return total;
  }

  Seconds down_a_tree(Count chunks) const {
    const Seconds chunk = wire(ceil_div(job_.bytes, chunks));
    const Count depth = levels_of_tree(size_) - 1;
    // Up to half of a tree's edges cross the same link of a row.
    if (axis_.relays()) return latency_ * (size_ - 1) + chunk * ((depth + chunks - 1) * (size_ / 2 + 1));
    if (!switched()) return (latency_ + chunk) * depth + chunk * (chunks - 1);
    // A second child waits for the first. Counted from 1, a member's bits are its way from the root.
    Seconds longest;
    for (Count bit = 0; bit <= depth; ++bit) {
      const Count member = ((size_ + 1) >> bit << bit) - 1;
      const Count second_children = std::popcount(static_cast<std::uint64_t>(member)) - 1;
      longest =
          std::max(longest, (latency_ + chunk) * (levels_of_tree(member) - 1) + chunk * second_children);
    }
    return longest + chunk * ((chunks - 1) * std::min<Count>(2, size_ - 1));
  }

  Seconds broadcast(Method method, Count chunks) const {
    if (method == Method::tree) return down_a_tree(chunks);
    if (method == Method::direct) {
      const Count in_turn = axis_.shape == NetworkAxis::Shape::full ? 1 : size_ - 1;
      return latency_ * (axis_.relays() ? farthest() : 1) + wire(job_.bytes) * in_turn;
    }
    const Seconds chunk = wire(ceil_div(job_.bytes, method == Method::halves ? 2 * chunks : chunks));
    const Count depth = method == Method::two_way ? farthest() : size_ - 1;
    const bool shares_port = method == Method::two_way && switched() && size_ > 2;
    return (latency_ + chunk) * depth + chunk * (shares_port ? 2 * chunks - 1 : chunks - 1);
  }

  const RowCollective& job_;
  const Settings& settings_;
  const CollectiveLibrary& library_;
  const NetworkAxis& axis_;
  bool is_outer_;
  bool eager_;
  Count size_;
  Count links_;  ///< Between neighbouring members, each of which as many rows share.

  Seconds latency_;  ///< Of a message between neighbours.
  Bytes piece_;
};

}  // namespace

std::vector<RingSteps> ring_steps(const RowCollective& job, bool both_ways) {
  const Count size = job.row.members.count;
  const Count phases = job.kind == Collective::all_reduce ? 2 : 1;
  const Bytes piece = ceil_div(job.bytes, size);
  if (!both_ways) return {{piece, phases * (size - 1)}};
  // Where the ring is even, the member opposite gets half of a piece from either side.
  const RingSteps half{ceil_div(piece, 2), size % 2 == 0 ? 1 : 0};
  std::vector<RingSteps> steps{{piece, phases * ((size - 1) / 2)}};
  if (job.kind != Collective::all_gather) steps.insert(steps.begin(), half);
  if (job.kind != Collective::reduce_scatter) steps.push_back(half);
  std::erase_if(steps, [](const RingSteps& alike) { return alike.count == 0; });
  return steps;
}

RowPlan plan_row(const ProgramBuilder& builder, const RowCollective& job, bool eager) {
  return RowCosts(builder, job, eager).plan();
}

}  // namespace dfsim
