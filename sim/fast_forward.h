#pragma once

#include <array>
#include <optional>
#include <vector>

#include "sim/state.h"

namespace dfsim {

/// Fast-forwards a run once its whole state recurs, by as many periods as its loops and queues have left.
///
/// One thread is the anchor. Whenever it goes round a loop, the state is compared with a snapshot taken at an
/// earlier round. Snapshots are renewed at growing intervals, so a period of any length is found.
class FastForward {
 public:
  FastForward(State& state, RoutineId routine) : state_(&state), routine_(routine) {}

  void note_round(int thread) {
    if (anchor_ == none) anchor_ = thread;
    if (thread == anchor_) due_ = state_->threads[thread].depth - 1;
  }
  void note_end(int thread) {
    if (thread == anchor_) anchor_ = due_ = none;
  }
  /// Call between two batches of events, with the number of events so far.
  void poll(Count events) {
    if (due_ != none) check(events);
  }

 private:
  /// A pending event, told apart by what it is and not by where it is stored.
  struct Pending {
    Ticks in;
    std::array<std::int64_t, 7> identity;
    double remaining_bytes = 0;
  };
  struct Snapshot {
    Ticks now;
    std::uint64_t fingerprint;
    std::vector<ThreadState> threads;
    std::vector<QueueState> queues;
    std::vector<PortState> ports;
    std::vector<HeldChannels::Remaining> held_channels;
    std::vector<Pending> pending;
    Tally tally;
    std::array<std::size_t, 3> spans;
  };
  struct Watch {
    Count entry = none;
    Count rounds = 0;
    Count renew_at = 1;
    Count events = 0;  ///< The run's count of events at the last snapshot of this depth.
    std::optional<Snapshot> snapshot;
  };

  void check(Count events);
  std::vector<Pending> pending() const;
  Snapshot take_snapshot() const;
  /// How many more periods go exactly like the one since `then`; 0 if the state has not recurred.
  Count periods_ahead(const Snapshot& then) const;
  Count periods_of_threads(const Snapshot& then) const;
  Count periods_of_queues(const Snapshot& then) const;
  bool same_activity(const Snapshot& then) const;
  void jump(const Snapshot& then, Count periods);
  void extend_tally(const Snapshot& then, double periods);

  State* state_;
  RoutineId routine_;
  int anchor_ = none;
  int due_ = none;  ///< The depth of the loop that the anchor has just gone round.
  std::array<Watch, max_loop_depth> watches_;
};

}  // namespace dfsim
