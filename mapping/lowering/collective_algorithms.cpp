#include "mapping/lowering/collective_algorithms.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "mapping/program/analysis.h"

namespace dfsim {
namespace {

using Shape = NetworkAxis::Shape;

/// Where its direct routes would list more links than this, an all-to-all goes round a ring in bundles.
constexpr Count most_direct_hops = 1 << 20;

class RowLowering {
 public:
  RowLowering(ProgramBuilder& builder, const RowPlan& plan)
      : builder_(builder),
        job_(plan.collective),
        axis_(builder.network().axes()[job_.row.axis]),
        method_(plan.method),
        size_(job_.row.members.count),
        chunks_(plan.chunks),
        uneven_(job_.bytes.value() % size_ != 0 && size_ <= most_unlike_members && !job_.scheduled) {}

  RoutineId run() {
    if (method_ == Method::halves) return halves();
    if (job_.kind == Collective::broadcast) return broadcast();
    if (job_.kind == Collective::reduce) return reduce();
    if (job_.kind == Collective::gather) return gather();
    if (job_.kind == Collective::all_to_all) return all_to_all();
    switch (method_) {
      case Method::tree:
        return tree();
      case Method::doubling:
        return doubling();
      case Method::direct:
      case Method::one_shot:
        return direct();
      case Method::in_switch:
        return in_switch();
      default:
        if (method_ == Method::two_way && !job_.row.closed && !runs_as_closed(job_)) return line();
        return method_ == Method::ring && uneven_ ? uneven_ring() : ring();
    }
  }

 private:
  Bytes piece(Count index) const {
    return Bytes(even_piece(job_.bytes.value(), size_, uneven_ ? index % size_ : 0));
  }
  Count phases() const { return job_.kind == Collective::all_reduce ? 2 : 1; }
  Peers peers(bool symmetric, int channels) const { return {builder_, job_, symmetric, channels}; }
  static RoutineId finish(Peers& group) { return std::move(group).finish(); }
  const Transfer& transfer(TransferId id) const { return builder_.program().transfers[id]; }

  /// Messages that leave by different ports go together, and the thread stays with the last.
  static void send_together(Thread& thread, const std::vector<TransferId>& messages) {
    for (const TransferId& message : messages)
      thread.send(message, &message == &messages.back() ? Until::left : Until::posted);
  }

  /// On a fixed schedule, a thread whose message has left idles until those of its peers have come.
  void await_peers(Thread& thread, TransferId sent) const {
    if (job_.scheduled) thread.idle(uncontended_time(transfer(sent)) - transfer(sent).hops[0].duration);
  }

  RoutineId ring() {
    const bool both_ways = method_ == Method::two_way && has_two_ways(job_.row, axis_);
    RowCollective job = job_;
    job.row.closed = job_.row.closed || runs_as_closed(job_);
    Peers group(builder_, job, true, 2);
    if (method_ == Method::ring && runs_as_closed(job_)) group.lengthen_hops(mean_hops_one_way(job_.row));
    for (Count rank = 0; rank < group.ranks(); ++rank) {
      Thread& thread = group.thread(rank);
      const auto receive = [&] {
        thread.receive(group.inbox(rank, 0));
        if (both_ways) thread.receive(group.inbox(rank, 1));
      };
      Count unprompted = 1;
      for (const RingSteps& steps : ring_steps(job_, both_ways)) {
        const Bytes chunk = ceil_div(steps.bytes, chunks_);
        std::vector<TransferId> messages{group.message(rank, 1, chunk, 0, Way::forward)};
        if (both_ways) messages.push_back(group.message(rank, size_ - 1, chunk, 1, Way::back));
        const auto send = [&] {
          send_together(thread, messages);
          await_peers(thread, messages.back());
        };
        thread.repeat(unprompted * chunks_, send);
        thread.repeat((steps.count - std::exchange(unprompted, 0)) * chunks_, [&] {
          receive();
          send();
        });
      }
      thread.repeat(chunks_, receive);
    }
    return finish(group);
  }

  /// One way round, with pieces that differ by a byte.
  RoutineId uneven_ring() {
    Peers group = peers(false, 1);
    const Count steps = phases() * (size_ - 1);
    for (Count rank = 0; rank < size_; ++rank) {
      Thread& thread = group.thread(rank);
      for (Count step = 0; step < steps; ++step) {
        const auto pass_on = [&](Count chunks, Bytes bytes) {
          thread.repeat(chunks, [&] {
            if (step > 0) thread.receive(group.inbox(rank));
            thread.send(group.message(rank, 1, bytes, 0, Way::forward), Until::left);
          });
        };
        const Wide bytes = piece(rank + steps * size_ - step).value();
        const auto longer = static_cast<Count>(bytes % chunks_);
        pass_on(longer, Bytes(bytes / chunks_ + 1));
        pass_on(chunks_ - longer, Bytes(bytes / chunks_));
      }
      thread.repeat(chunks_, [&] { thread.receive(group.inbox(rank)); });
    }
    return finish(group);
  }

  /// Both ways along an open row. Sums travel from the ends to each piece's owner, and pieces back out.
  RoutineId line() {
    Thread thread{fmt::format("{} over {}", name_of(job_.kind), axis_.name)};
    if (job_.kind != Collective::all_gather) thread.call(line_phase(false));
    if (job_.kind != Collective::reduce_scatter) thread.call(line_phase(true));
    return builder_.add(Routine{.name = thread.name, .threads = {thread}});
  }

  RoutineId line_phase(bool gathers) {
    Peers group = peers(false, 2);
    for (int back = 0; back < 2; ++back) {
      for (Count behind = 0; behind + 1 < size_; ++behind) {
        const Count rank = back == 1 ? size_ - 1 - behind : behind;
        const TransferId chunk =
            group.message(rank, back == 1 ? size_ - 1 : 1, ceil_div(piece(0), chunks_), back);
        const Count pieces = gathers ? behind + 1 : size_ - 1 - behind;
        const Count unprompted = behind == 0 ? pieces : Count{gathers};
        Thread& thread = back == 1 ? group.add_thread(rank) : group.thread(rank);
        thread.repeat(unprompted * chunks_, [&] { thread.send(chunk, Until::left); });
        thread.repeat((pieces - unprompted) * chunks_, [&] {
          thread.receive(group.inbox(rank, back));
          thread.send(chunk, Until::left);
        });
      }
    }
    return finish(group);
  }

  /// To scatter, a member sends the switch all pieces and gets the sum of its own. To gather, it sends its
  /// own and gets all. An all-reduce does both at once, so that each direction carries the buffer and a
  /// piece.
  RoutineId in_switch() {
    Peers group = peers(true, 1);
    const Count scatters = job_.kind == Collective::all_gather ? 0 : 1;
    const Count gathers = job_.kind == Collective::reduce_scatter ? 0 : 1;
    group.lengthen_hops(real(phases()));
    const TransferId up = group.to_switch(piece(0) * (scatters * size_ + gathers));
    const TransferId down = group.from_switch(piece(0) * (gathers * size_ + scatters));
    Thread& thread = group.thread(0);
    thread.send(up, Until::posted);
    thread.send(down, Until::posted);
    if (job_.scheduled)
      thread.idle(std::max(uncontended_time(transfer(up)), uncontended_time(transfer(down))));
    thread.repeat(2, [&] { thread.receive(group.inbox(0)); });
    return finish(group);
  }

  RoutineId all_to_all() {
    if (!axis_.relays()) return direct();
    // Messages that are relayed meet on their way, which a fixed schedule does not allow.
    if (job_.scheduled) return job_.row.closed ? bundles() : bundles_one_way();
    const bool is_long = size_ * size_ / 4 > most_direct_hops;
    return is_long && job_.row.closed && method_ != Method::ring ? bundles() : direct();
  }

  RoutineId direct() {
    const bool one_shot = method_ == Method::one_shot;
    Peers group = peers(!uneven_ || one_shot, 2);
    for (Count rank = 0; rank < group.ranks(); ++rank) {
      Thread& thread = group.thread(rank);
      for (int phase = 0; phase < (one_shot ? 1 : phases()); ++phase) {
        const bool gathers = phase == 1 || job_.kind == Collective::all_gather;
        TransferId message = none;
        for (Count ahead = 1; ahead < size_; ++ahead) {
          message = group.message(rank, ahead, one_shot ? job_.bytes : piece(gathers ? rank : rank + ahead),
                                  phase, method_ == Method::ring ? Way::forward : Way::shortest);
          thread.send(message, axis_.shape == Shape::switched ? Until::left : Until::posted);
        }
        const Ticks sent = axis_.shape == Shape::switched ? transfer(message).hops[0].duration : 0;
        if (job_.scheduled) thread.idle(uncontended_time(transfer(message)) - sent);
        thread.repeat(size_ - 1, [&] { thread.receive(group.inbox(rank, phase)); });
      }
    }
    return finish(group);
  }

  /// In each step a member keeps its own piece of the bundle from either side, and passes the rest on. The
  /// links carry what they would in a direct all-to-all, in far fewer messages.
  RoutineId bundles() {
    Peers group = peers(true, 2);
    Thread& thread = group.thread(0);
    for (Count step = 0; step < size_ / 2; ++step) {
      // Where the ring is even, the piece for the member opposite goes forward.
      const int directions = 2 * (step + 1) == size_ ? 1 : 2;
      Ticks pace = 0;
      for (int back = 0; back < directions; ++back) {
        const Bytes bytes = piece(0) * ((size_ - back) / 2 - step);
        const TransferId bundle = group.message(0, back == 1 ? size_ - 1 : 1, bytes, back);
        thread.send(bundle, Until::posted);
        pace = std::max(pace, uncontended_time(transfer(bundle)));
      }
      if (job_.scheduled) thread.idle(pace);
      for (int back = 0; back < directions; ++back) thread.receive(group.inbox(0, back));
    }
    return finish(group);
  }

  /// The same on a schedule along an open row, whose way back from the last member closes the ring.
  RoutineId bundles_one_way() {
    Peers group = peers(false, 1);
    for (Count pieces = size_ - 1; pieces > 0; --pieces) {
      TransferId bundle = none;
      for (Count rank = 0; rank < size_; ++rank) {
        bundle = group.message(rank, 1, piece(0) * pieces, 0, Way::forward);
        group.thread(rank).send(bundle, Until::posted);
      }
      for (Count rank = 0; rank < size_; ++rank) {
        group.thread(rank).idle(uncontended_time(transfer(bundle)));
        group.thread(rank).receive(group.inbox(rank));
      }
    }
    return finish(group);
  }

  /// Each step doubles the distance, so there are only log n of them (Bruck et al., 1997).
  RoutineId doubling() {
    std::vector<Count> distances;
    for (Count distance = 1; distance < size_; distance *= 2) distances.push_back(distance);
    std::vector<Count> steps;
    if (job_.kind != Collective::all_gather) steps.assign(distances.rbegin(), distances.rend());
    if (job_.kind != Collective::reduce_scatter)
      steps.insert(steps.end(), distances.begin(), distances.end());
    Peers group = peers(true, static_cast<int>(steps.size()));
    for (Count rank = 0; rank < group.ranks(); ++rank) {
      for (int step = 0; step < std::ssize(steps); ++step) {
        const Bytes bytes = piece(0) * std::min(steps[step], size_ - steps[step]);
        const TransferId message = group.message(rank, steps[step], bytes, step);
        group.thread(rank).send(message, Until::left);
        await_peers(group.thread(rank), message);
        group.thread(rank).receive(group.inbox(rank, step));
      }
    }
    return finish(group);
  }

  /// Each chunk is received, except at the root, and then sent on to `targets`.
  void relay(Peers& group, Count rank, const std::vector<Count>& targets, int channel) const {
    std::vector<TransferId> messages;
    for (const Count target : targets) {
      if (target < size_)
        messages.push_back(
            group.message(rank, (target - rank + size_) % size_, ceil_div(job_.bytes, chunks_), channel));
    }
    const bool own_ports = axis_.shape == Shape::full || (axis_.relays() && method_ == Method::two_way);
    Thread& thread = group.thread(rank);
    thread.repeat(chunks_, [&] {
      if (rank > 0) thread.receive(group.inbox(rank, channel));
      if (own_ports) return send_together(thread, messages);
      for (const TransferId message : messages) thread.send(message, Until::left);
    });
  }

  /// Sums up a binary tree, and sends the result back down it.
  RoutineId tree() {
    Peers group = peers(false, 3);
    for (Count rank = 0; rank < size_; ++rank) {
      Thread& thread = group.thread(rank);
      thread.repeat(chunks_, [&] {
        for (int child = 1; child <= 2 && 2 * rank + child < size_; ++child)
          thread.receive(group.inbox(rank, child));
        const Count up = size_ - rank + (rank - 1) / 2;
        if (rank > 0)
          thread.send(group.message(rank, up, ceil_div(job_.bytes, chunks_), rank % 2 == 1 ? 1 : 2),
                      Until::left);
      });
      relay(group, rank, {2 * rank + 1, 2 * rank + 2}, 0);
    }
    return finish(group);
  }

  std::vector<Count> broadcast_targets(Count rank) const {
    if (method_ == Method::tree) return {2 * rank + 1, 2 * rank + 2};
    std::vector<Count> targets;
    if (method_ == Method::direct) {
      for (Count peer = 1; rank == 0 && peer < size_; ++peer) targets.push_back(peer);
      return targets;
    }
    const Count last_forward = method_ == Method::two_way && job_.row.closed ? size_ / 2 : size_ - 1;
    if (rank < last_forward) targets.push_back(rank + 1);
    if (const Count before = (rank + size_ - 1) % size_; before > last_forward) targets.push_back(before);
    return targets;
  }

  RoutineId broadcast() {
    Peers group = peers(false, 1);
    for (Count rank = 0; rank < size_; ++rank) relay(group, rank, broadcast_targets(rank), 0);
    return finish(group);
  }

  /// A broadcast backwards: each chunk is summed from those to whom it would have gone.
  RoutineId reduce() {
    Peers group = peers(false, 2);
    std::vector<std::pair<Count, int>> parents(size_);
    for (Count rank = 0; rank < size_; ++rank) {
      for (const auto [index, child] : std::views::enumerate(broadcast_targets(rank))) {
        if (child < size_) parents[child] = {rank, index % 2};
      }
    }
    for (Count rank = 0; rank < size_; ++rank) {
      const auto [parent, channel] = parents[rank];
      const TransferId chunk = rank == 0 ? none
                                         : group.message(rank, (parent - rank + size_) % size_,
                                                         ceil_div(job_.bytes, chunks_), channel);
      Thread& thread = group.thread(rank);
      thread.repeat(chunks_, [&] {
        for (const Count child : broadcast_targets(rank)) {
          if (child < size_) thread.receive(group.inbox(rank, parents[child].second));
        }
        if (rank > 0) thread.send(chunk, Until::left);
      });
    }
    return finish(group);
  }

  RoutineId gather() {
    Peers group = peers(false, 1);
    for (Count rank = 1; rank < size_; ++rank) {
      group.thread(rank).send(group.message(rank, size_ - rank, piece(rank), 0,
                                            method_ == Method::ring ? Way::forward : Way::shortest),
                              Until::left);
    }
    group.thread(0).repeat(size_ - 1, [&] { group.thread(0).receive(group.inbox(0)); });
    return finish(group);
  }

  /// A broadcast's two halves start at the first member, and those of a reduce end there.
  RoutineId halves() {
    const Count start = job_.kind == Collective::reduce ? 1 : 0;
    Peers group = peers(false, 2);
    for (int back = 0; back < 2; ++back) {
      for (Count behind = 0; behind + 1 < size_; ++behind) {
        const Count rank = back == 1 ? (size_ - behind - start) % size_ : behind + start;
        const TransferId chunk =
            group.message(rank, back == 1 ? size_ - 1 : 1, ceil_div(job_.bytes, 2 * chunks_), back);
        Thread& thread = back == 1 ? group.add_thread(rank) : group.thread(rank);
        thread.repeat(chunks_, [&] {
          if (behind > 0) thread.receive(group.inbox(rank, back));
          thread.send(chunk, Until::left);
        });
      }
    }
    return finish(group);
  }

  ProgramBuilder& builder_;
  const RowCollective& job_;
  const NetworkAxis& axis_;
  Method method_;
  Count size_;
  Count chunks_;
  bool uneven_;
};

}  // namespace

RoutineId lower_along_row(ProgramBuilder& builder, const RowPlan& plan) {
  return RowLowering(builder, plan).run();
}

RoutineId lower_rendezvous(ProgramBuilder& builder, RowCollective collective) {
  // It carries no payload, so it takes no turn on the links.
  const ResourceId peer = builder.resource({.name = "rendezvous", .cause = Cause::latency});
  Route route(builder.program(), "rendezvous", {});
  route.cross({.resource = peer}, builder.system().software.collectives.rendezvous, Seconds());
  Routine routine{.name = "rendezvous",
                  .axes = std::move(collective.parallel),
                  .threads = {{"rendezvous"}},
                  .scheduled = collective.scheduled};
  routine.axes.push_back(collective.row.members);
  routine.threads[0].send(builder.add(route.deliver().done()), Until::delivered);
  return builder.add(std::move(routine));
}

}  // namespace dfsim
