#include "sim/executor.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.h"
#include "base/limits.h"
#include "base/text.h"
#include "sim/event_budget.h"

namespace dfsim {
namespace {

using Kind = Step::Kind;
using Status = ThreadState::Status;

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

Executor::Executor(const Program& program, RoutineId routine, Count first_chip,
                   const SimulationOptions& options, Ports& ports, const Memo& memo)
    : program_(program),
      first_chip_(first_chip),
      options_(options),
      memo_(memo),
      fast_forward_(state_, routine) {
  ports.clear();
  state_.ports = &ports;
  run_.routine = routine;
}

RoutineRun Executor::run() && {
  enter(run_.routine, 0, none);
  run_.copies = static_cast<Count>(state_.frames[0].weight);
  SimGridCore::instance().run(*this);
  // A run that stalls just ends, whatever the reason.
  if (state_.frames.live() > 0) report_stall();
  collect();
  return std::move(run_);
}

void Executor::collect() {
  run_.usage.loads.reserve(state_.ports->states.size());
  for (const Ports::Group& group : state_.ports->groups) {
    for (std::int32_t port = 0; port < group.count; ++port) {
      const Load& load = state_.ports->states[group.first + port].load;
      if (load.busy > 0 || load.bytes > 0)
        run_.usage.loads.push_back({group.resource, port, group.chip, load});
    }
    if (group.first < std::ssize(state_.tally.pe_ticks) && state_.tally.pe_ticks[group.first] > 0) {
      run_.usage.pe_ticks[{group.chip, group.resource}] = state_.tally.pe_ticks[group.first];
    }
  }
  run_.totals = state_.tally.totals;
  for (std::size_t site = 0; site < site_runs_.size(); ++site) {
    run_.calls.push_back({{site_runs_[site].run, sites_.pairs[site].second},
                          {state_.tally.calls[site], site_runs_[site].first}});
  }
  for (std::size_t memory = 0; memory < peak_held_.size(); ++memory)
    run_.usage.peak_bytes[memories_.pairs[memory]] = peak_held_[memory];
  run_.timeline = std::move(state_.timeline);
}

std::optional<Ticks> Executor::next_event() const {
  return state_.events.empty() ? std::nullopt : std::optional(state_.events.next_time());
}

Ticks Executor::process_next() {
  state_.now = state_.events.next_time();
  state_.events.pop_batch(batch_);
  run_.events += std::ssize(batch_);
  if (run_.events >= next_look_) look_ahead();
  for (std::size_t at = 0; at < batch_.size();) {
    const Event event = batch_[at];
    if (event.kind() == Event::packet) {
      at += packets_->play(std::span(batch_).subspan(at));
      run_.events += packets_->take_uncounted_events();
      continue;
    }
    if (event.kind() == Event::message) move(event.id());
    if (event.kind() == Event::thread) resume(event.id());
    ++at;
  }
  if (packets_ && packets_->finished()) finish_traffic();
  if (options_.fold && !packets_) fast_forward_.poll(run_.events);
  return state_.now;
}

Ticks Executor::process_until_a_flow() {
  while (state_.flows.empty() && !state_.events.empty()) process_next();
  return state_.now;
}

void Executor::look_ahead() {
  next_look_ = run_.events + events_between_looks;
  if (!expected_events_) {
    const auto copies = [&](RoutineId routine) {
      return Routine{.axes = simulated_axes(routine, first_chip_)}.copies();
    };
    expected_events_ = events_of(program_, run_.routine, copies, memo_.is_memoised);
  }
  // A pipeline's period shows once it has filled, which takes events as the square of its threads.
  const double patience = 3e7 + 16 * real(state_.threads.live()) * real(state_.threads.live());
  const bool simulates_all =
      !options_.fold || (state_.timeline.jumps.empty() && real(run_.events) > patience);
  if (simulates_all) {
    limit_events(
        std::max(*expected_events_, real(run_.events)),
        options_.fold ? "it has no period to fast-forward over, so make it shorter" : "leave engine.fold on");
  }
  limit_events(real(run_.events), "make it shorter");
  if (!options_.progress) return;
  const bool is_known = (simulates_all || packets_) && real(run_.events) < *expected_events_;
  options_.progress(run_.events,
                    is_known ? std::optional(real(run_.events) / *expected_events_) : std::nullopt);
}

std::vector<CopyAxis> Executor::simulated_axes(RoutineId routine, Count chip) const {
  if (options_.fold && !memo_.varies(routine, chip)) return {};
  std::vector<CopyAxis> axes = program_.routines[routine].axes;
  // Slow chips tell chips apart, but not the replicas on one of them.
  for (CopyAxis& axis : axes) axis.count = options_.fold && axis.stride == 0 ? 1 : axis.count;
  return axes;
}

void Executor::enter(RoutineId routine_id, std::int32_t chip, int caller) {
  const Routine& routine = program_.routines[routine_id];
  const Routine simulated{.axes = simulated_axes(routine_id, first_chip_ + chip)};
  if (const Count threads =
          simulated.copies() * std::ssize(routine.threads) + static_cast<Count>(state_.threads.live());
      threads > limits::threads) {
    throw InputError(fmt::format("the run has {} or more threads at once, which is past the limit of {}{}",
                                 with_commas(threads), with_commas(limits::threads),
                                 options_.fold ? "" : "; leave engine.fold on"));
  }
  const auto copies = static_cast<std::int32_t>(simulated.copies());
  ThreadState first = caller == none ? ThreadState{} : state_.threads[caller];
  Frame frame{
      .routine = routine_id,
      .queues_each = routine.queues.size(),
      .weight = (caller == none ? 1 : state_.frames[first.frame].weight) * real(routine.copies()) / copies,
      .live = copies * std::ssize(routine.threads) + 1,
      .caller = caller,
      .start = state_.now};
  if (copies > 1) {
    frame.ring = static_cast<std::int32_t>(simulated.axes[0].count);
    frame.ring_stride = static_cast<std::int32_t>(simulated.axes[0].stride);
  }
  frame.queues.reserve(copies * routine.queues.size());
  for (std::int32_t copy = 0; copy < copies; ++copy) {
    for (const Queue& queue : routine.queues)
      frame.queues.push_back({queue.initial, queue.capacity - queue.initial});
  }
  const int frame_id = state_.frames.add(std::move(frame));

  for (const Thread& thread : routine.threads) {
    for (std::int32_t copy = 0; copy < copies; ++copy) {
      const Routine::Place place = simulated.place_of(copy);
      const ThreadState state{
          .step = thread.steps.data(),
          .end = thread.steps.data() + thread.steps.size(),
          .thread = &thread,
          .frame = frame_id,
          .copy = copy,
          .replica = first.replica + static_cast<std::int32_t>(place.replica),
          .chip = chip + static_cast<std::int32_t>(place.chip + thread.chip),
          .order = (1U << 31) + static_cast<std::uint32_t>(&thread - routine.threads.data()),
          .pending = 1,
          .path = first.path};
      resume_at(state_.threads.add(state), state_.now);
    }
  }
  leave(frame_id, first.path);
}

/// One of the frame's threads or messages has ended.
void Executor::leave(int frame_id, const TimeByCause& path) {
  Frame& frame = state_.frames[frame_id];
  if (path.total() > frame.path.total()) frame.path = path;
  if (--frame.live > 0) return;
  settle(frame.path);
  run_.usage.routine_ticks[frame.routine] += real(state_.now - frame.start);
  if (frame.caller == none) {
    run_.time = frame.path;
  } else {
    state_.threads[frame.caller].path = frame.path;
    resume_at(frame.caller, state_.now);
  }
  state_.frames.release(frame_id);
}

void Executor::resume(int id) {
  ThreadState* thread = &state_.threads[id];
  if (--thread->pending > 0) return;
  if (thread->status == Status::in_task) finish_task(*thread);
  if (thread->status == Status::in_call) finish_call(*thread);
  if (thread->status == Status::blocked && state_.now > thread->since) reject_wait(*thread);
  thread->status = Status::running;
  while (thread->step != thread->end) {
    if (!take_step(id, *thread)) return;
  }
  thread->status = Status::done;
  fast_forward_.note_end(id);
  end_rounds(id);
  leave(thread->frame, thread->path);
  state_.threads.release(id);
}

bool Executor::take_step(int id, ThreadState& thread) {
  const Step& step = *thread.step;
  switch (step.kind) {
    case Kind::work:
      start_task(id, thread);
      return false;
    case Kind::call:
      start_call(id, thread);
      return false;
    case Kind::send:
      return send(id, thread);
    case Kind::signal:
      return signal(id, thread);
    case Kind::receive:
      return receive(id, thread);
    case Kind::generate:
      start_traffic(id, thread);
      return false;
    case Kind::idle:
      ++thread.step;
      if (options_.ideal) return true;
      thread.pending = 1;
      resume_at(id, state_.now + step.amount);
      return false;
    case Kind::hold:
      hold(thread, step);
      break;
    case Kind::mark:
      settle(thread.path);
      marks_[id].push_back(thread.path);
      break;
    case Kind::loop:
      thread.loops[thread.depth++] = {step.amount, ++loop_entries_};
      break;
    case Kind::end_loop:
      if (--thread.loops[thread.depth - 1].remaining > 0) {
        thread.step = thread.thread->steps.data() + step.id;
        fast_forward_.note_round(id);
        return true;
      }
      --thread.depth;
      break;
  }
  ++thread.step;
  return true;
}

void Executor::start_task(int id, ThreadState& thread) {
  const Task& task = program_.tasks[thread.step->id];
  settle(thread.path);
  thread.status = Status::in_task;
  thread.pending = 1;
  thread.since = state_.now;
  if (options_.ideal) {
    thread.path.add(task.roofline);
    return resume_at(id, thread.path.total());
  }
  PortState& port = state_.ports->states[state_.ports->find(task.resource, thread.chip, thread.replica)];
  if (port.free_at > state_.now) {
    reject_wait(thread);
    port.load.waited += real(port.free_at - state_.now);
    thread.path[state_.ports->traits(task.resource).cause] += port.free_at - state_.now;
    thread.since = port.free_at;
  }
  thread.path.add(task.launch);
  for (const TransferId stream : task.streams) {
    ++thread.pending;
    schedule_hop(make_message(id, stream, Until::delivered, true), thread.path.total());
  }
  thread.path.add(time_on(task, thread.chip));
  port.free_at = thread.path.total();
  resume_at(id, port.free_at);
}

void Executor::finish_task(ThreadState& thread) {
  const TaskId id = (thread.step++)->id;
  if (options_.ideal) return;
  const Task& task = program_.tasks[id];
  const double weight = state_.frames[thread.frame].weight;
  const Ticks duration = state_.now - thread.since;
  const int port = state_.ports->find(task.resource, thread.chip, thread.replica);
  state_.ports->states[port].load.add({real(duration), 0, task.sram_bytes, real(task.compute_floor)}, 1);
  Tally& tally = state_.tally;
  if (port >= std::ssize(tally.pe_ticks)) tally.pe_ticks.resize(port + 1);
  tally.pe_ticks[port] += real(duration) * real(task.pes);
  tally.totals.joules += task.energy.real() * weight;
  tally.totals.model_flops += task.model_flops * weight;
  for (const auto& [channel, bytes] : task.reserved_bytes) {
    const Resource& memory = program_.resources[channel];
    const Load load{.busy = bytes / memory.bandwidth.real() * ticks_per_second, .bytes = bytes};
    state_.ports->states[state_.ports->find(channel, thread.chip, thread.replica)].load.add(load, 1);
    tally.totals.joules += bytes * memory.energy.real() * weight;
    if (memory.tier != sram) tally.totals.tier_bytes[memory.tier] += bytes * weight;
  }
  if (!options_.record) return;
  TimeByCause time = time_on(task, thread.chip);
  time.add(task.launch);
  const Cause cause = duration > time.total() && !task.streams.empty() ? Cause::memory : main_cause(time);
  state_.timeline.tasks.push_back({id, cause, thread.chip, thread.since, state_.now, 1, weight});
}

void Executor::start_call(int id, ThreadState& thread) {
  const Step& step = *thread.step;
  const auto chip = thread.chip + static_cast<std::int32_t>(step.amount);
  settle(thread.path);
  thread.pending = 1;
  thread.since = state_.now;
  if (thread.frame != 0 || !memo_.is_memoised(step)) {
    ++thread.step;
    return enter(step.id, chip, id);
  }
  thread.site = sites_.number_of(step.id, chip);
  if (thread.site == std::ssize(site_runs_)) {
    site_runs_.push_back({memo_.run_of(step.id, first_chip_ + chip), state_.now});
    state_.tally.calls.push_back(0);
  }
  thread.status = Status::in_call;
  thread.path.add(memo_.runs[site_runs_[thread.site].run].time);
  resume_at(id, thread.path.total());
}

void Executor::finish_call(ThreadState& thread) {
  const Step& step = *thread.step++;
  if (options_.ideal) return;
  const RoutineRun& callee = memo_.runs[site_runs_[thread.site].run];
  const double weight = state_.frames[thread.frame].weight;
  state_.tally.calls[thread.site] += 1;
  state_.tally.totals.add(callee.totals, weight);
  if (options_.record) {
    state_.timeline.calls.push_back(
        {step.id, main_cause(callee.time), thread.chip + step.amount, thread.since, state_.now, 1, weight});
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

void Executor::start_traffic(int id, ThreadState& thread) {
  const TrafficGenerator& generator = program_.generators.at((thread.step++)->id);
  thread.pending = 1;
  if (options_.ideal) return resume_at(id, state_.now);
  if (packets_) throw RunError("two traffic generators cannot run at once");
  if (const Count routers = generator.system.routers().size(); routers > limits::threads) {
    throw InputError(fmt::format("synthetic traffic on {} routers is past the limit of {}",
                                 with_commas(routers), with_commas(limits::threads)));
  }
  limit_events(events_of(generator), "send fewer packets");
  generating_ = id;
  packets_ = Packets::start({generator, program_, state_, thread.chip, options_.record});
}

void Executor::finish_traffic() {
  TimeByCause& path = state_.threads[generating_].path;
  path[Cause::latency] += packets_->last_latency();
  path[Cause::noc] += packets_->end() - path.total();
  resume_at(generating_, packets_->end());
  packets_.reset();
}

/// Where copies differ, the slowest one's round counts.
void Executor::end_rounds(int thread) {
  const auto marks = marks_.extract(thread);
  if (marks.empty() || marks.mapped().size() < 2) return;
  TimeByCause round = marks.mapped().back();
  round.add(marks.mapped().end()[-2], -1);
  if (!run_.round || round.total() > run_.round->total()) run_.round = round;
}

void Executor::hold(const ThreadState& thread, const Step& step) {
  if (options_.ideal) return;
  const int memory = memories_.number_of(thread.chip, step.id);
  if (memory == std::ssize(peak_held_)) {
    peak_held_.push_back(0);
    state_.tally.held.push_back(0);
  }
  const double held = state_.tally.held[memory] += real(step.amount);
  peak_held_[memory] = std::max(peak_held_[memory], held);
  if (options_.record) state_.timeline.memory.push_back({thread.chip, step.id, state_.now, held});
}

void Executor::reject_wait(const ThreadState& thread) const {
  const Routine& routine = program_.routines[state_.frames[thread.frame].routine];
  if (!routine.scheduled || options_.ideal) return;
  throw RunError(fmt::format("the static schedule of '{}' is not free of conflicts: '{}' waits at {}",
                             routine.name, thread.thread->name, to_text(to_seconds(state_.now))));
}

void Executor::report_stall() const {
  constexpr std::size_t most_listed = 8;
  std::vector<std::string> waits;
  for (const ThreadState& thread : state_.threads.all()) {
    if (thread.status != Status::blocked || waits.size() == most_listed) continue;
    const Step& step = *thread.step;
    const Routine& routine = program_.routines[state_.frames[thread.frame].routine];
    const std::string& name =
        step.kind == Kind::send ? program_.transfers[step.id].name : routine.queues[step.id].name;
    waits.push_back(fmt::format("'{}' on chip {} waits {} '{}'", thread.thread->name, thread.chip,
                                step.kind == Kind::receive ? "to receive" : "for room to send", name));
  }
  throw RunError(
      fmt::format("the run stalled at {}: {}", to_text(to_seconds(state_.now)), fmt::join(waits, "; ")));
}

}  // namespace dfsim
