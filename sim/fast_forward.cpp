#include "sim/fast_forward.h"

#include <cmath>
#include <utility>

#include "sim/simgrid_core.h"

namespace dfsim {
namespace {

void extend(std::vector<double>& sums, const std::vector<double>& then, double periods) {
  for (std::size_t id = 0; id < sums.size(); ++id)
    sums[id] += (sums[id] - (id < then.size() ? then[id] : 0)) * periods;
}

template <class Sums>
void extend(Sums& sums, const Sums& then, double periods) {
  Sums gain = sums;
  gain.add(then, -1);
  sums.add(gain, periods);
}

}  // namespace

void FastForward::check(Count events) {
  const int depth = std::exchange(due_, none);
  const ThreadState& anchor = state_->threads[anchor_];
  // Routines that are simulated in place have state of their own, which snapshots do not cover.
  if (depth >= anchor.depth || state_->frames.all().size() > 1) return;
  const LoopState loop = anchor.loops.at(depth);
  Watch& watch = watches_.at(depth);
  if (watch.entry != loop.entry) watch = {.entry = loop.entry, .events = watch.events};
  if (loop.remaining < 3) return;
  if (watch.snapshot) {
    if (const Count periods = periods_ahead(*watch.snapshot); periods > 0) {
      jump(*watch.snapshot, periods);
      watch = {.entry = loop.entry, .events = watch.events};
      return;
    }
  }
  // A snapshot has to be paid for by events, or a short loop among many threads would spend its time on them.
  const auto price = static_cast<Count>(state_->threads.live() + state_->events.size()) / 2;
  if (++watch.rounds >= watch.renew_at && events - watch.events >= price) {
    watch.snapshot = take_snapshot();
    watch.renew_at = watch.rounds + 1 + watch.rounds / 4;
    watch.events = events;
  }
}

std::vector<FastForward::Pending> FastForward::pending() const {
  const auto identity = [&](int id) {
    const Message& message = state_->messages[id];
    return std::array<std::int64_t, 7>{message.transfer,
                                       message.hop,
                                       message.copy,
                                       message.chip,
                                       message.waiter,
                                       std::max<Ticks>(message.tail - state_->now, 0),
                                       state_->now - message.sent};
  };
  std::vector<Pending> all;
  all.reserve(state_->events.size() + state_->flows.size());
  for (const Event& event : state_->events.pending()) {
    const int id = event.id();
    all.push_back({event.time - state_->now,
                   event.kind() == Event::message ? identity(id) : std::array<std::int64_t, 7>{none, id}});
  }
  for (const int id : state_->flows)
    all.push_back({none, identity(id), SimGridCore::instance().remaining_bytes(id)});
  return all;
}

FastForward::Snapshot FastForward::take_snapshot() const {
  const Timeline& timeline = state_->timeline;
  return {.now = state_->now,
          .fingerprint = state_->events.fingerprint(state_->now),
          .threads = state_->threads.all(),
          .queues = state_->frames[0].queues,
          .ports = state_->ports->states,
          .held_channels = state_->held_channels.remaining(state_->now),
          .pending = pending(),
          .tally = state_->tally,
          .spans = {timeline.tasks.size(), timeline.transfers.size(), timeline.calls.size()}};
}

Count FastForward::periods_of_threads(const Snapshot& then) const {
  Count periods = unbounded;
  for (int id = 0; id < std::ssize(then.threads); ++id) {
    const ThreadState& was = then.threads[id];
    const ThreadState& is = state_->threads[id];
    if (is.step != was.step || is.status != was.status || is.pending != was.pending) return 0;
    for (int depth = 0; depth < is.depth; ++depth) {
      const Count rounds = was.loops[depth].remaining - is.loops[depth].remaining;
      if (rounds == 0) continue;
      if (is.loops[depth].entry != was.loops[depth].entry) return 0;
      periods = std::min(periods, (is.loops[depth].remaining - 1) / rounds);
    }
  }
  return periods == unbounded ? 0 : periods;
}

/// A queue may fill or drain steadily, as long as it stays too far from full and empty to hold anyone up.
Count FastForward::periods_of_queues(const Snapshot& then) const {
  Count periods = unbounded;
  const std::vector<QueueState>& queues = state_->frames[0].queues;
  for (std::size_t id = 0; id < queues.size(); ++id) {
    const QueueState& was = then.queues[id];
    const QueueState& is = queues[id];
    const Count gain = is.level - was.level;
    if (gain == 0 && is.room == was.room) continue;
    const Count swing = is.traffic - was.traffic;
    if (gain != was.room - is.room || std::min(was.level, was.room) <= swing) return 0;
    periods = std::min(periods, ((gain < 0 ? is.level : is.room) - swing) / std::abs(gain));
  }
  return periods;
}

bool FastForward::same_activity(const Snapshot& then) const {
  const auto same_port = [&](const PortState& is, const PortState& was) {
    return std::max<Ticks>(is.free_at - state_->now, 0) == std::max<Ticks>(was.free_at - then.now, 0);
  };
  const auto same_event = [](const Pending& is, const Pending& was) {
    return is.in == was.in && is.identity == was.identity &&
           std::abs(is.remaining_bytes - was.remaining_bytes) <= 1e-11 * is.remaining_bytes;
  };
  return std::ranges::equal(state_->ports->states, then.ports, same_port) &&
         state_->held_channels.remaining(state_->now) == then.held_channels &&
         std::ranges::equal(pending(), then.pending, same_event);
}

Count FastForward::periods_ahead(const Snapshot& then) const {
  if (state_->events.fingerprint(state_->now) != then.fingerprint) return 0;
  Count periods = periods_of_threads(then);
  if (periods > 0) periods = std::min(periods, periods_of_queues(then));
  return periods > 0 && same_activity(then) ? periods : 0;
}

void FastForward::jump(const Snapshot& then, Count periods) {
  const Ticks period = state_->now - then.now;
  if (Wide{period} * periods + state_->now > max_ticks) reject_too_long();
  const Ticks delay = period * periods;
  // In the steady state every chain of causes runs round the same critical cycle as the anchor's.
  TimeByCause cycle = state_->threads[anchor_].path;
  cycle.add(then.threads[anchor_].path, -1);
  cycle[Cause::latency] += period - cycle.total();

  for (int id = 0; id < std::ssize(then.threads); ++id) {
    ThreadState& thread = state_->threads[id];
    thread.since += delay;
    thread.path.add(cycle, periods);
    for (int depth = 0; depth < thread.depth; ++depth) {
      thread.loops[depth].remaining -=
          (then.threads[id].loops[depth].remaining - thread.loops[depth].remaining) * periods;
    }
  }
  for (std::size_t id = 0; id < then.queues.size(); ++id) {
    QueueState& queue = state_->frames[0].queues[id];
    for (const auto count : {&QueueState::level, &QueueState::room, &QueueState::traffic}) {
      queue.*count += (queue.*count - then.queues[id].*count) * periods;
    }
    queue.path.add(cycle, periods);
  }
  for (Message& message : state_->messages.all()) {
    message.sent += delay;
    message.tail += delay;
    message.path.add(cycle, periods);
  }
  for (PortState& port : state_->ports->states) port.free_at += delay;
  state_->held_channels.postpone_all(delay);
  extend_tally(then, real(periods));
  state_->timeline.jumps.push_back({routine_, 0, state_->now, period, periods});
  state_->events.postpone_all(delay);
  state_->now += delay;
}

void FastForward::extend_tally(const Snapshot& then, double periods) {
  Tally& tally = state_->tally;
  extend(tally.totals, then.tally.totals, periods);
  extend(tally.calls, then.tally.calls, periods);
  extend(tally.held, then.tally.held, periods);
  extend(tally.pe_ticks, then.tally.pe_ticks, periods);
  for (std::size_t id = 0; id < then.ports.size(); ++id)
    extend(state_->ports->states[id].load, then.ports[id].load, periods);

  Timeline& timeline = state_->timeline;
  const std::array lists{&timeline.tasks, &timeline.transfers, &timeline.calls};
  for (std::size_t list = 0; list < lists.size(); ++list)
    lists[list]->shift_from(then.spans[list], {.repeats = 1 + periods});
}

}  // namespace dfsim
