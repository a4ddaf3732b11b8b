#include "sim/executor.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.h"
#include "base/limits.h"
#include "base/text.h"
#include "sim/effort.h"

namespace dfsim {
namespace {

using Kind = Step::Kind;
using Status = LaneState::Status;

Cause main_cause(const TimeByCause& time) {
  // Keeps the longest in a register, which max_element does not; each row of a trace comes through here.
  std::size_t main = 0;
  Ticks longest = time.parts[0];
  for (std::size_t cause = 1; cause < cause_count; ++cause) {
    main = time.parts[cause] > longest ? cause : main;
    longest = std::max(longest, time.parts[cause]);
  }
  return static_cast<Cause>(main);
}

}  // namespace

Executor::Executor(const Program& program, RoutineId routine, Count first_chip, const PlayOptions& options,
                   Ports& ports, const Earlier& earlier)
    : program_(program),
      first_chip_(first_chip),
      options_(options),
      earlier_(earlier),
      folder_(state_, routine) {
  ports.clear();
  state_.ports = &ports;
  play_.routine = routine;
}

Play Executor::run() && {
  enter(play_.routine, 0, none);
  play_.copies = static_cast<Count>(state_.frames[0].weight);
  SimGridCore::instance().run(*this);
  // A run that stalls just ends, whatever the reason.
  if (state_.frames.live() > 0) report_stall();
  collect();
  return std::move(play_);
}

void Executor::collect() {
  play_.usage.loads.reserve(state_.ports->states.size());
  for (const Ports::Group& group : state_.ports->groups) {
    for (std::int32_t port = 0; port < group.count; ++port) {
      const Load& load = state_.ports->states[group.first + port].load;
      if (load.busy > 0 || load.bytes > 0)
        play_.usage.loads.push_back({group.resource, port, group.chip, load});
    }
    if (group.first < std::ssize(state_.tally.pe_ticks) && state_.tally.pe_ticks[group.first] > 0) {
      play_.usage.pe_ticks[{group.chip, group.resource}] = state_.tally.pe_ticks[group.first];
    }
  }
  play_.totals = state_.tally.totals;
  for (std::size_t site = 0; site < site_plays_.size(); ++site) {
    play_.calls.push_back({{site_plays_[site].play, sites_.pairs[site].second},
                           {state_.tally.calls[site], site_plays_[site].first}});
  }
  for (std::size_t memory = 0; memory < peak_held_.size(); ++memory)
    play_.usage.peak_bytes[memories_.pairs[memory]] = peak_held_[memory];
  play_.timeline = std::move(state_.timeline);
}

std::optional<Ticks> Executor::next_event() const {
  return state_.events.empty() ? std::nullopt : std::optional(state_.events.next_time());
}

Ticks Executor::play_next() {
  state_.now = state_.events.next_time();
  state_.events.pop_batch(batch_);
  play_.events += std::ssize(batch_);
  if (play_.events >= next_look_) look_ahead();
  for (std::size_t at = 0; at < batch_.size();) {
    const Event event = batch_[at];
    if (event.kind() == Event::packet) {
      at += packets_->play(std::span(batch_).subspan(at));
      continue;
    }
    if (event.kind() == Event::message) move(event.id());
    if (event.kind() == Event::lane) resume(event.id());
    ++at;
  }
  if (packets_ && packets_->finished()) finish_swarm();
  if (options_.fold && !packets_) folder_.poll(play_.events);
  return state_.now;
}

Ticks Executor::play_until_a_flow() {
  while (state_.flows.empty() && !state_.events.empty()) play_next();
  return state_.now;
}

void Executor::look_ahead() {
  next_look_ = play_.events + events_between_looks;
  if (!unfolded_events_) {
    const auto copies = [&](RoutineId routine) {
      return Routine{.axes = played_axes(routine, first_chip_)}.copies();
    };
    unfolded_events_ = events_of(program_, play_.routine, copies, earlier_.is_replayed);
  }
  // A pipeline's period shows once it has filled, which takes events as the square of its lanes.
  const double patience = 3e7 + 16 * real(state_.lanes.live()) * real(state_.lanes.live());
  const bool plays_all = !options_.fold || (state_.timeline.jumps.empty() && real(play_.events) > patience);
  if (plays_all) {
    limit_events(std::max(*unfolded_events_, real(play_.events)),
                 options_.fold ? "it has no period to fold, so make it shorter" : "leave engine.fold on");
  }
  limit_events(real(play_.events), "make it shorter");
  if (!options_.progress) return;
  const bool is_known = (plays_all || packets_) && real(play_.events) < *unfolded_events_;
  options_.progress(play_.events,
                    is_known ? std::optional(real(play_.events) / *unfolded_events_) : std::nullopt);
}

std::vector<CopyAxis> Executor::played_axes(RoutineId routine, Count chip) const {
  if (options_.fold && !earlier_.varies(routine, chip)) return {};
  std::vector<CopyAxis> axes = program_.routines[routine].axes;
  // Slow chips tell chips apart, but not the replicas on one of them.
  for (CopyAxis& axis : axes) axis.count = options_.fold && axis.stride == 0 ? 1 : axis.count;
  return axes;
}

void Executor::enter(RoutineId routine_id, std::int32_t chip, int caller) {
  const Routine& routine = program_.routines[routine_id];
  const Routine played{.axes = played_axes(routine_id, first_chip_ + chip)};
  if (const Count lanes =
          played.copies() * std::ssize(routine.lanes) + static_cast<Count>(state_.lanes.live());
      lanes > limits::lanes) {
    throw InputError(fmt::format("the run has {} or more lanes at once, which is past the limit of {}{}",
                                 with_commas(lanes), with_commas(limits::lanes),
                                 options_.fold ? "" : "; leave engine.fold on"));
  }
  const auto copies = static_cast<std::int32_t>(played.copies());
  LaneState first = caller == none ? LaneState{} : state_.lanes[caller];
  Frame frame{
      .routine = routine_id,
      .queues_each = routine.queues.size(),
      .weight = (caller == none ? 1 : state_.frames[first.frame].weight) * real(routine.copies()) / copies,
      .live = copies * std::ssize(routine.lanes) + 1,
      .caller = caller,
      .start = state_.now};
  if (copies > 1) {
    frame.ring = static_cast<std::int32_t>(played.axes[0].count);
    frame.ring_stride = static_cast<std::int32_t>(played.axes[0].stride);
  }
  frame.queues.reserve(copies * routine.queues.size());
  for (std::int32_t copy = 0; copy < copies; ++copy) {
    for (const Queue& queue : routine.queues)
      frame.queues.push_back({queue.initial, queue.capacity - queue.initial});
  }
  const int frame_id = state_.frames.add(std::move(frame));

  for (const Lane& lane : routine.lanes) {
    for (std::int32_t copy = 0; copy < copies; ++copy) {
      const Routine::Place place = played.place_of(copy);
      const LaneState state{.step = lane.steps.data(),
                            .end = lane.steps.data() + lane.steps.size(),
                            .lane = &lane,
                            .frame = frame_id,
                            .copy = copy,
                            .replica = first.replica + static_cast<std::int32_t>(place.replica),
                            .chip = chip + static_cast<std::int32_t>(place.chip + lane.chip),
                            .order = (1U << 31) + static_cast<std::uint32_t>(&lane - routine.lanes.data()),
                            .pending = 1,
                            .path = first.path};
      resume_at(state_.lanes.add(state), state_.now);
    }
  }
  leave(frame_id, first.path);
}

/// One of the frame's lanes or messages has ended.
void Executor::leave(int frame_id, const TimeByCause& path) {
  Frame& frame = state_.frames[frame_id];
  if (path.total() > frame.path.total()) frame.path = path;
  if (--frame.live > 0) return;
  settle(frame.path);
  play_.usage.routine_ticks[frame.routine] += real(state_.now - frame.start);
  if (frame.caller == none) {
    play_.time = frame.path;
  } else {
    state_.lanes[frame.caller].path = frame.path;
    resume_at(frame.caller, state_.now);
  }
  state_.frames.release(frame_id);
}

void Executor::resume(int id) {
  LaneState* lane = &state_.lanes[id];
  if (--lane->pending > 0) return;
  if (lane->status == Status::in_task) finish_task(*lane);
  if (lane->status == Status::in_call) finish_call(*lane);
  if (lane->status == Status::blocked && state_.now > lane->since) reject_wait(*lane);
  lane->status = Status::running;
  while (lane->step != lane->end) {
    if (!take_step(id, *lane)) return;
  }
  lane->status = Status::done;
  folder_.note_end(id);
  end_rounds(id);
  leave(lane->frame, lane->path);
  state_.lanes.release(id);
}

bool Executor::take_step(int id, LaneState& lane) {
  const Step& step = *lane.step;
  switch (step.kind) {
    case Kind::work:
      start_task(id, lane);
      return false;
    case Kind::call:
      start_call(id, lane);
      return false;
    case Kind::send:
      return send(id, lane);
    case Kind::signal:
      return signal(id, lane);
    case Kind::receive:
      return receive(id, lane);
    case Kind::swarm:
      start_swarm(id, lane);
      return false;
    case Kind::idle:
      ++lane.step;
      if (options_.ideal) return true;
      lane.pending = 1;
      resume_at(id, state_.now + step.amount);
      return false;
    case Kind::hold:
      hold(lane, step);
      break;
    case Kind::mark:
      settle(lane.path);
      marks_[id].push_back(lane.path);
      break;
    case Kind::loop:
      lane.loops[lane.depth++] = {step.amount, ++loop_entries_};
      break;
    case Kind::end_loop:
      if (--lane.loops[lane.depth - 1].remaining > 0) {
        lane.step = lane.lane->steps.data() + step.id;
        folder_.note_round(id);
        return true;
      }
      --lane.depth;
      break;
  }
  ++lane.step;
  return true;
}

void Executor::start_task(int id, LaneState& lane) {
  const Task& task = program_.tasks[lane.step->id];
  settle(lane.path);
  lane.status = Status::in_task;
  lane.pending = 1;
  lane.since = state_.now;
  if (options_.ideal) {
    lane.path.add(task.roofline);
    return resume_at(id, lane.path.total());
  }
  PortState& port = state_.ports->states[state_.ports->find(task.resource, lane.chip, lane.replica)];
  if (port.free_at > state_.now) {
    reject_wait(lane);
    port.load.waited += real(port.free_at - state_.now);
    lane.path[state_.ports->traits(task.resource).cause] += port.free_at - state_.now;
    lane.since = port.free_at;
  }
  lane.path.add(task.launch);
  for (const TransferId stream : task.streams) {
    ++lane.pending;
    schedule_hop(make_message(id, stream, Until::delivered, true), lane.path.total());
  }
  lane.path.add(time_on(task, lane.chip));
  port.free_at = lane.path.total();
  resume_at(id, port.free_at);
}

void Executor::finish_task(LaneState& lane) {
  const TaskId id = (lane.step++)->id;
  if (options_.ideal) return;
  const Task& task = program_.tasks[id];
  const double weight = state_.frames[lane.frame].weight;
  const Ticks duration = state_.now - lane.since;
  const int port = state_.ports->find(task.resource, lane.chip, lane.replica);
  state_.ports->states[port].load.add({real(duration), 0, task.sram_bytes, real(task.compute_floor)}, 1);
  Tally& tally = state_.tally;
  if (port >= std::ssize(tally.pe_ticks)) tally.pe_ticks.resize(port + 1);
  tally.pe_ticks[port] += real(duration) * real(task.pes);
  tally.totals.joules += task.energy.real() * weight;
  tally.totals.model_flops += task.model_flops * weight;
  for (const auto& [channel, bytes] : task.reserved_bytes) {
    const Resource& memory = program_.resources[channel];
    const Load load{.busy = bytes / memory.bandwidth.real() * ticks_per_second, .bytes = bytes};
    state_.ports->states[state_.ports->find(channel, lane.chip, lane.replica)].load.add(load, 1);
    tally.totals.joules += bytes * memory.energy.real() * weight;
  }
  if (!options_.record) return;
  TimeByCause time = time_on(task, lane.chip);
  time.add(task.launch);
  const Cause cause = duration > time.total() && !task.streams.empty() ? Cause::memory : main_cause(time);
  state_.timeline.tasks.push_back({id, cause, lane.chip, lane.since, state_.now, 1, weight});
}

void Executor::start_call(int id, LaneState& lane) {
  const Step& step = *lane.step;
  const auto chip = lane.chip + static_cast<std::int32_t>(step.amount);
  settle(lane.path);
  lane.pending = 1;
  lane.since = state_.now;
  if (lane.frame != 0 || !earlier_.is_replayed(step)) {
    ++lane.step;
    return enter(step.id, chip, id);
  }
  lane.site = sites_.number_of(step.id, chip);
  if (lane.site == std::ssize(site_plays_)) {
    site_plays_.push_back({earlier_.play_of(step.id, first_chip_ + chip), state_.now});
    state_.tally.calls.push_back(0);
  }
  lane.status = Status::in_call;
  lane.path.add(earlier_.plays[site_plays_[lane.site].play].time);
  resume_at(id, lane.path.total());
}

void Executor::finish_call(LaneState& lane) {
  const Step& step = *lane.step++;
  if (options_.ideal) return;
  const Play& play = earlier_.plays[site_plays_[lane.site].play];
  const double weight = state_.frames[lane.frame].weight;
  state_.tally.calls[lane.site] += 1;
  state_.tally.totals.add(play.totals, weight);
  if (options_.record) {
    state_.timeline.calls.push_back(
        {step.id, main_cause(play.time), lane.chip + step.amount, lane.since, state_.now, 1, weight});
  }
}

TimeByCause Executor::time_on(const Task& task, Count chip) const {
  TimeByCause time = task.time;
  if (program_.slow_chips.empty() || program_.resources[task.resource].region.pes() == 0 ||
      !std::ranges::binary_search(program_.slow_chips, first_chip_ + chip)) {
    return time;
  }
  for (Ticks& part : time.parts) part = to_ticks(to_seconds(part) * program_.slowdown);
  return time;
}

void Executor::start_swarm(int id, LaneState& lane) {
  const Swarm& swarm = program_.swarms.at((lane.step++)->id);
  lane.pending = 1;
  if (options_.ideal) return resume_at(id, state_.now);
  if (packets_) throw RunError("two swarms of packets cannot run at once");
  if (const Count routers = swarm.system.routers().size(); routers > limits::lanes) {
    throw InputError(fmt::format("synthetic traffic on {} routers is past the limit of {}",
                                 with_commas(routers), with_commas(limits::lanes)));
  }
  limit_events(events_of(swarm), "send fewer packets");
  swarming_ = id;
  packets_.emplace(swarm, program_, state_, lane.chip, options_.record);
}

void Executor::finish_swarm() {
  TimeByCause& path = state_.lanes[swarming_].path;
  path[Cause::latency] += packets_->last_latency();
  path[Cause::noc] += packets_->end() - path.total();
  resume_at(swarming_, packets_->end());
  packets_.reset();
}

/// Where copies differ, the slowest one's round counts.
void Executor::end_rounds(int lane) {
  const auto marks = marks_.extract(lane);
  if (marks.empty() || marks.mapped().size() < 2) return;
  TimeByCause round = marks.mapped().back();
  round.add(marks.mapped().end()[-2], -1);
  if (!play_.round || round.total() > play_.round->total()) play_.round = round;
}

void Executor::hold(const LaneState& lane, const Step& step) {
  if (options_.ideal) return;
  const int memory = memories_.number_of(lane.chip, step.id);
  if (memory == std::ssize(peak_held_)) {
    peak_held_.push_back(0);
    state_.tally.held.push_back(0);
  }
  const double held = state_.tally.held[memory] += real(step.amount);
  peak_held_[memory] = std::max(peak_held_[memory], held);
  if (options_.record) state_.timeline.memory.push_back({lane.chip, step.id, state_.now, held});
}

void Executor::reject_wait(const LaneState& lane) const {
  const Routine& routine = program_.routines[state_.frames[lane.frame].routine];
  if (!routine.scheduled || options_.ideal) return;
  throw RunError(fmt::format("the static schedule of '{}' is not free of conflicts: '{}' waits at {}",
                             routine.name, lane.lane->name, to_text(to_seconds(state_.now))));
}

void Executor::report_stall() const {
  constexpr std::size_t most_listed = 8;
  std::vector<std::string> waits;
  for (const LaneState& lane : state_.lanes.all()) {
    if (lane.status != Status::blocked || waits.size() == most_listed) continue;
    const Step& step = *lane.step;
    const Routine& routine = program_.routines[state_.frames[lane.frame].routine];
    const std::string& name =
        step.kind == Kind::send ? program_.transfers[step.id].name : routine.queues[step.id].name;
    waits.push_back(fmt::format("'{}' on chip {} waits {} '{}'", lane.lane->name, lane.chip,
                                step.kind == Kind::receive ? "to receive" : "for room to send", name));
  }
  throw RunError(
      fmt::format("the run stalled at {}: {}", to_text(to_seconds(state_.now)), fmt::join(waits, "; ")));
}

}  // namespace dfsim
