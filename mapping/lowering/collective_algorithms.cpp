#include "mapping/lowering/collective_algorithms.h"

#include <fmt/format.h>

#include <algorithm>

#include "mapping/program/analysis.h"

namespace dfsim {
namespace {

using Shape = NetworkAxis::Shape;

/// Beyond this many members, a buffer that does not divide evenly is padded, which keeps them symmetric.
constexpr Count most_uneven_members = 16;
/// Where its direct routes would list more links than this, an all-to-all goes round a ring in bundles.
constexpr Count most_direct_hops = 1 << 20;

class RowLowering {
 public:
  RowLowering(ProgramBuilder& builder, const RowCollective& collective)
      : builder_(builder),
        job_(collective),
        axis_(builder.network().axes()[collective.row.axis]),
        size_(collective.row.members.count),
        chunks_(builder.mapping().settings.message_chunks),
        uneven_(collective.bytes.value() % size_ != 0 && size_ <= most_uneven_members &&
                !collective.scheduled) {}

  RoutineId run() {
    Algorithm algorithm = builder_.mapping().settings.algorithm;
    const bool automatic = algorithm == Algorithm::automatic;
    if (automatic) algorithm = choose();
    if (job_.kind == Collective::broadcast) return broadcast(algorithm);
    if (job_.kind == Collective::all_to_all && relayed()) {
      // Messages that are relayed meet on their way, which a fixed schedule does not allow.
      if (job_.scheduled) return job_.row.closed ? bundles() : bundles_one_way();
      if (automatic && job_.row.closed && size_ * size_ / 4 > most_direct_hops) return bundles();
    }
    if (job_.kind == Collective::all_to_all || algorithm == Algorithm::direct) {
      return direct(automatic && in_one_shot(), algorithm == Algorithm::ring);
    }
    if (algorithm == Algorithm::ring) return ring();
    return job_.kind == Collective::all_reduce && !automatic ? tree() : doubling();
  }

 private:
  bool relayed() const { return axis_.shape == Shape::ring || axis_.shape == Shape::line; }
  Seconds time_of(Bytes bytes) const { return bytes / axis_.level->bandwidth; }

  Algorithm choose() const {
    if (relayed()) return job_.kind == Collective::all_to_all ? Algorithm::direct : Algorithm::ring;
    if (job_.kind == Collective::broadcast)
      return axis_.shape == Shape::full ? Algorithm::direct : Algorithm::tree;
    if (axis_.shape == Shape::full || size_ <= 16 || job_.scheduled || job_.kind == Collective::all_to_all)
      return Algorithm::direct;
    return time_of(piece(0)) < axis_.level->latency * 4 ? Algorithm::tree : Algorithm::ring;
  }

  /// While latency dominates, an all-reduce sends the whole buffer to every peer: one hop in place of two.
  bool in_one_shot() const {
    const Count per_port = axis_.shape == Shape::full ? 1 : size_ - 1;
    return job_.kind == Collective::all_reduce &&
           time_of((job_.bytes - piece(0) * 2) * per_port) <= axis_.level->latency * 3;
  }

  Bytes piece(Count index) const {
    return Bytes(even_piece(job_.bytes.value(), size_, uneven_ ? index % size_ : 0));
  }
  Count phases() const { return job_.kind == Collective::all_reduce ? 2 : 1; }
  Peers peers(bool symmetric, int channels) const {
    return {builder_, job_.row, fmt::format("{} over {}", name_of(job_.kind), axis_.name), symmetric,
            channels};
  }
  RoutineId finish(Peers& group) const { return std::move(group).finish(job_.parallel, job_.scheduled); }
  const Transfer& transfer(TransferId id) const { return builder_.program().transfers[id]; }

  RoutineId ring() {
    Peers group = peers(!uneven_, 1);
    const Count steps = phases() * (size_ - 1);
    for (Count rank = 0; rank < group.ranks(); ++rank) {
      Thread& thread = group.thread(rank);
      const auto message = [&](Count step) {
        return group.message(rank, 1, ceil_div(piece(rank + steps * size_ - step), chunks_), 0, true);
      };
      const TransferId first = message(0);
      if (job_.scheduled) {
        // On an open row the way back from the last member is the longest, and sets everyone's pace.
        const Ticks pace = uncontended_time(transfer(group.message(group.ranks() - 1, 1, piece(0), 0, true)));
        thread.repeat(steps, [&] {
          thread.send(first, Until::posted);
          thread.idle(pace);
          thread.receive(group.inbox(rank));
        });
        continue;
      }
      const auto pass_on = [&](TransferId next, Count steps_alike) {
        thread.repeat(steps_alike * chunks_, [&] {
          thread.receive(group.inbox(rank));
          thread.send(next, Until::left);
        });
      };
      thread.repeat(chunks_, [&] { thread.send(first, Until::left); });
      for (Count step = 1; step < steps && uneven_; ++step) pass_on(message(step), 1);
      if (!uneven_) pass_on(first, steps - 1);
      thread.repeat(chunks_, [&] { thread.receive(group.inbox(rank)); });
    }
    return finish(group);
  }

  RoutineId direct(bool one_shot, bool one_way) {
    Peers group = peers(!uneven_, 2);
    for (Count rank = 0; rank < group.ranks(); ++rank) {
      Thread& thread = group.thread(rank);
      for (int phase = 0; phase < (one_shot ? 1 : phases()); ++phase) {
        const bool gathers = phase == 1 || job_.kind == Collective::all_gather;
        TransferId message = none;
        for (Count ahead = 1; ahead < size_; ++ahead) {
          message = group.message(rank, ahead, one_shot ? job_.bytes : piece(gathers ? rank : rank + ahead),
                                  phase, one_way);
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
        bundle = group.message(rank, 1, piece(0) * pieces, 0, true);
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
        group.thread(rank).send(group.message(rank, steps[step], bytes, step), Until::left);
        group.thread(rank).receive(group.inbox(rank, step));
      }
    }
    return finish(group);
  }

  /// Each chunk is received, except at the root, and then sent on to `targets`.
  void relay(Peers& group, Count rank, const std::vector<Count>& targets, int channel) const {
    Thread& thread = group.thread(rank);
    thread.repeat(chunks_, [&] {
      if (rank > 0) thread.receive(group.inbox(rank, channel));
      for (const Count target : targets) {
        const Until until = axis_.shape == Shape::full ? Until::posted : Until::left;
        if (target < size_)
          thread.send(group.message(rank, target - rank, ceil_div(job_.bytes, chunks_), channel), until);
      }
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

  RoutineId broadcast(Algorithm algorithm) {
    Peers group = peers(false, 1);
    for (Count rank = 0; rank < size_; ++rank) {
      std::vector<Count> targets;
      if (algorithm == Algorithm::ring) targets = {rank + 1};
      if (algorithm == Algorithm::tree) targets = {2 * rank + 1, 2 * rank + 2};
      for (Count peer = 1; algorithm == Algorithm::direct && rank == 0 && peer < size_; ++peer)
        targets.push_back(peer);
      relay(group, rank, targets, 0);
    }
    return finish(group);
  }

  ProgramBuilder& builder_;
  const RowCollective& job_;
  const NetworkAxis& axis_;
  Count size_;
  Count chunks_;
  bool uneven_;
};

}  // namespace

RoutineId lower_along_row(ProgramBuilder& builder, const RowCollective& collective) {
  return RowLowering(builder, collective).run();
}

}  // namespace dfsim
