// The executor's queues and messages. A message is a packet on exclusive links and a SimGrid flow on fair
// ones.
#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "sim/executor.h"

namespace dfsim {

QueueState& Executor::queue_at(int frame_id, std::int32_t copy, QueueId queue, std::int32_t shift) {
  Frame& frame = state_.frames[frame_id];
  if (frame.ring > 1 && shift != 0) copy += (copy % frame.ring + shift) % frame.ring - copy % frame.ring;
  return frame.queues[copy * frame.queues_each + queue];
}

bool Executor::block(int id, ThreadState& thread, QueueState& queue) {
  thread.status = ThreadState::Status::blocked;
  thread.pending = 1;
  thread.since = state_.now;
  thread.next_waiter = std::exchange(queue.first_waiter, id);
  return false;
}

void Executor::wake(QueueState& queue, const TimeByCause& path) {
  for (int id = std::exchange(queue.first_waiter, none); id != none; id = state_.threads[id].next_waiter) {
    if (state_.threads[id].since < state_.now) state_.threads[id].path = path;
    resume_at(id, state_.now);
  }
}

void Executor::push(QueueState& queue, const TimeByCause& path) {
  ++queue.level;
  ++queue.traffic;
  queue.path = path;
  wake(queue, path);
}

bool Executor::receive(int id, ThreadState& thread) {
  QueueState& queue = queue_at(thread.frame, thread.copy, thread.step->id);
  if (queue.level == 0) return block(id, thread, queue);
  --queue.level;
  ++queue.room;
  ++queue.traffic;
  // A scheduled thread idles instead of waiting, so what it idled for is known only now.
  if (queue.path.total() > thread.path.total()) thread.path = queue.path;
  wake(queue, thread.path);
  ++thread.step;
  return true;
}

bool Executor::signal(int id, ThreadState& thread) {
  QueueState& queue = queue_at(thread.frame, thread.copy, thread.step->id);
  if (queue.room == 0) return block(id, thread, queue);
  --queue.room;
  settle(thread.path);
  push(queue, thread.path);
  ++thread.step;
  return true;
}

bool Executor::send(int id, ThreadState& thread) {
  const Step& step = *thread.step;
  const std::vector<Hop>& hops = program_.transfers[step.id].hops;
  for (const Hop& hop : hops) {
    if (hop.queue == none) continue;
    QueueState& queue = queue_at(thread.frame, thread.copy, hop.queue, hop.shift);
    if (queue.room == 0) return block(id, thread, queue);
  }
  for (const Hop& hop : hops) {
    if (hop.queue == none) continue;
    QueueState& queue = queue_at(thread.frame, thread.copy, hop.queue, hop.shift);
    --queue.room;
    ++queue.traffic;
  }
  settle(thread.path);
  ++thread.step;
  const bool waits = step.until != Until::posted;
  thread.pending = waits ? 1 : 0;
  const int message = make_message(id, step.id, step.until, false);
  for (std::int32_t root = hops[0].sibling; root != none; root = hops[root].sibling)
    move(branch_off(message, root));
  move(message);
  return !waits;
}

int Executor::make_message(int thread_id, TransferId transfer, Until until, bool is_stream) {
  const ThreadState& thread = state_.threads[thread_id];
  ++state_.frames[thread.frame].live;
  const Ticks sent = thread.path.total();
  return state_.messages.add({transfer, 0, thread.frame, thread.copy, thread.replica, thread.chip,
                              until == Until::posted ? none : thread_id, until, is_stream, false, sent, sent,
                              thread.path});
}

/// A copy that goes on at `hop`. Nobody waits for it, and it does not count as a message of its own.
int Executor::branch_off(int id, std::int32_t hop) {
  Message branch = state_.messages[id];
  branch.hop = hop;
  branch.waiter = none;
  branch.is_stream = true;
  ++state_.frames[branch.frame].live;
  return state_.messages.add(branch);
}

void Executor::schedule_hop(int id, Ticks time) {
  const Message& message = state_.messages[id];
  constexpr std::uint32_t hop_bits = 8;
  const auto place =
      (static_cast<std::uint32_t>(message.transfer) << hop_bits) + static_cast<std::uint32_t>(message.hop);
  state_.schedule(time, place % (1U << 31), Event::message, id);
}

void Executor::move(int id) {
  const Message& message = state_.messages[id];
  const Hop& hop = program_.transfers[message.transfer].hops[message.hop];
  if (hop.resource == none) {
    deliver(id);
  } else if (message.is_flowing) {
    end_flow(id);
  } else if (state_.ports->traits(hop.resource).is_fair && !options_.ideal) {
    start_flow(id);
  } else {
    cross_link(id);
  }
}

int Executor::port_of(const Message& message, const Hop& hop) {
  const Frame& frame = state_.frames[message.frame];
  std::int32_t chip = message.chip + hop.chip;
  if (frame.ring > 1 && hop.shift != 0) {
    const std::int32_t place = message.copy % frame.ring;
    chip += ((place + hop.shift) % frame.ring - place) * frame.ring_stride;
  }
  return state_.ports->find(hop.resource, chip, message.replica, hop.port);
}

void Executor::release_waiter(Message& message, const TimeByCause& path, Ticks at) {
  const int id = std::exchange(message.waiter, none);
  ThreadState& thread = state_.threads[id];
  if (path.total() > thread.path.total()) thread.path = path;
  // A sender that would only wake to idle sleeps on, which spares a static pipeline a quarter of its events.
  const bool has_sent = thread.status == ThreadState::Status::running && !options_.ideal;
  if (has_sent && thread.step != thread.end && thread.step->kind == Step::Kind::idle)
    at += (thread.step++)->amount;
  resume_at(id, at);
}

/// Cut-through: the head goes on as soon as it has the link. A message that trickles in from a slower link
/// takes only its own bytes' time of this one, as if others' packets used the gaps.
void Executor::cross_link(int id) {
  Message& message = state_.messages[id];
  const Transfer& transfer = program_.transfers[message.transfer];
  const Hop& hop = transfer.hops[message.hop];
  const Ports::Traits& link = state_.ports->traits(hop.resource);
  Ticks head = state_.now;
  if (!options_.ideal) {
    const int number = port_of(message, hop);
    PortState& port = state_.ports->states[number];
    if (port.free_at > head && program_.routines[state_.frames[message.frame].routine].scheduled) {
      throw RunError("the static schedule is not free of conflicts: '" + transfer.name + "' waits for " +
                     program_.resources[hop.resource].name);
    }
    const double bytes = transfer.bytes.real();
    head = port.take(head, hop.duration, bytes);
    if (link.has_channels) {
      const Ticks turn = head;
      head = state_.held_channels.take(number, program_.resources[hop.resource].virtual_channels,
                                       message.transfer, turn, hop.duration);
      port.load.add({0, real(head - turn), 0}, 1);
      if (head > state_.now) push_back(message, head);
    }
    const Ticks tail = std::max(message.tail, head + hop.duration);
    state_.tally.totals.joules +=
        bytes * link.joules_a_byte * real(transfer.copies) * state_.frames[message.frame].weight;
    if (const TierId tier = program_.resources[hop.resource].tier; tier != sram)
      state_.tally.totals.tier_bytes[tier] += bytes * state_.frames[message.frame].weight;
    message.path[link.cause] += tail - message.tail;
    message.tail = tail;
  }
  if (message.waiter != none && message.until == Until::left)
    release_waiter(message, message.path, message.tail);
  message.tail += hop.latency;
  message.path[Cause::latency] += hop.latency;

  for (std::int32_t next = hop.child; next != none; next = transfer.hops[next].sibling) {
    const int branch = transfer.hops[next].sibling == none ? id : branch_off(id, next);
    state_.messages[branch].hop = next;
    schedule_hop(branch,
                 transfer.hops[next].resource == none ? state_.messages[branch].tail : head + hop.latency);
  }
}

void Executor::push_back(const Message& message, Ticks head) {
  const std::vector<Hop>& hops = program_.transfers[message.transfer].hops;
  const Hop& blocked = hops[message.hop];
  const Ticks buffer = program_.resources[blocked.resource].buffer_time;
  // Each buffer on the way back takes up a part of the wait, and a part of the message.
  Ticks wait = head - state_.now;
  Ticks rest = blocked.duration;
  for (std::int32_t at = blocked.parent;
       at != none && hops[at].resource == blocked.resource && rest > 0 && wait > 0; at = hops[at].parent) {
    rest -= buffer;
    wait -= std::max<Ticks>(buffer - hops[at].latency, 0);
    if (wait > 0)
      state_.held_channels.hold(port_of(message, hops[at]), message.transfer, head + rest, state_.now);
  }
}

void Executor::start_flow(int id) {
  Message& message = state_.messages[id];
  const Transfer& transfer = program_.transfers[message.transfer];
  SimGridCore& core = SimGridCore::instance();
  route_.clear();
  for (const Hop& hop : transfer.hops) {
    if (hop.resource == none) continue;
    const auto [link, is_new] = fair_links_.try_emplace(port_of(message, hop));
    if (is_new) link->second = core.add_link(program_.resources[hop.resource].bandwidth);
    route_.push_back(link->second);
  }
  message.is_flowing = true;
  if (!transfer.bytes) return schedule_hop(id, state_.now);
  state_.flows.push_back(id);
  core.start_flow(id, route_, transfer.bytes.real());
}

void Executor::flow_ended(int flow, Ticks at) {
  std::erase(state_.flows, flow);
  schedule_hop(flow, at);
}

void Executor::end_flow(int id) {
  Message& message = state_.messages[id];
  const Transfer& transfer = program_.transfers[message.transfer];
  const double bytes = transfer.bytes.real();
  const Hop& slowest = *std::ranges::max_element(transfer.hops, {}, &Hop::duration);
  const Ticks elapsed = state_.now - message.sent;
  Ticks latency = 0;
  for (const Hop& hop : transfer.hops) {
    if (hop.resource == none) continue;
    const Ticks waited = &hop == &slowest ? std::max<Ticks>(elapsed - hop.duration, 0) : 0;
    state_.ports->states[port_of(message, hop)].load.add({real(hop.duration), real(waited), bytes}, 1);
    state_.tally.totals.joules += bytes * program_.resources[hop.resource].energy.real() *
                                  real(transfer.copies) * state_.frames[message.frame].weight;
    if (const TierId tier = program_.resources[hop.resource].tier; tier != sram)
      state_.tally.totals.tier_bytes[tier] += bytes * state_.frames[message.frame].weight;
    latency += hop.latency;
  }
  message.path[program_.resources[slowest.resource].cause] += elapsed;
  if (message.waiter != none && message.until == Until::left)
    release_waiter(message, message.path, state_.now);
  message.path[Cause::latency] += latency;
  message.hop = static_cast<std::int32_t>(transfer.hops.size()) - 1;
  schedule_hop(id, state_.now + latency);
}

void Executor::deliver(int id) {
  Message& message = state_.messages[id];
  const Transfer& transfer = program_.transfers[message.transfer];
  const Hop& hop = transfer.hops[message.hop];
  if (hop.queue != none) push(queue_at(message.frame, message.copy, hop.queue, hop.shift), message.path);
  if (message.waiter != none) release_waiter(message, message.path, state_.now);
  if (!message.is_stream) {
    const double copies = state_.frames[message.frame].weight * real(transfer.copies);
    state_.tally.totals.transfers += copies;
    state_.tally.totals.transfer_ticks += real(state_.now - message.sent) * copies;
    if (options_.record) {
      const ResourceId first = transfer.hops[0].resource;
      const Cause cause = first == none ? Cause::latency : program_.resources[first].cause;
      state_.timeline.transfers.push_back(
          {message.transfer, cause, message.chip, message.sent, state_.now, 1, copies});
    }
  }
  leave(message.frame, message.path);
  state_.messages.release(id);
}

}  // namespace dfsim
