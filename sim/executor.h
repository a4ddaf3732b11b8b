#pragma once

#include <functional>
#include <map>

#include "sim/fast_forward.h"
#include "sim/packets.h"
#include "sim/simgrid_core.h"
#include "sim/state.h"

namespace dfsim {

/// The memoised runs of routines, which an executor uses in place of simulating its calls.
struct Memo {
  std::vector<RoutineRun> runs;
  /// Whether slow chips break the symmetry of a routine that begins on a chip.
  std::function<bool(RoutineId routine, Count chip)> varies;
  /// Whether a call takes the time of a memoised run. Otherwise it is simulated in place.
  std::function<bool(const Step& call)> is_memoised;
  std::function<int(RoutineId routine, Count chip)> run_of;
};

/// Simulates one routine on SimGrid's engine. Threads are state machines, not actors: each runs until its
/// step has to wait, and an event resumes it. executor.cpp has the threads, and messages.cpp what moves
/// between them.
class Executor final : public TickModel {
 public:
  Executor(const Program& program, RoutineId routine, Count first_chip, const SimulationOptions& options,
           Ports& ports, const Memo& memo);

  /// Throws a RunError that says who waits for what if the routine cannot end.
  RoutineRun run() &&;

 private:
  std::optional<Ticks> next_event() const override;
  Ticks process_next() override;
  Ticks process_until_a_flow() override;
  void flow_ended(int flow, Ticks at) override;

  /// Reports the progress of a long run, and refuses one that cannot end within the limit.
  void look_ahead();
  /// The axes along which a routine's copies are simulated. It is folded along the others.
  std::vector<CopyAxis> simulated_axes(RoutineId routine, Count chip) const;
  void collect();

  void resume_at(int thread, Ticks time) {
    state_.schedule(time, state_.threads[thread].order, Event::thread, thread);
  }
  void enter(RoutineId routine, std::int32_t chip, int caller);
  void leave(int frame, const TimeByCause& path);
  void resume(int thread);
  /// Takes the thread's next step, and returns whether it can take another at once.
  bool take_step(int id, ThreadState& thread);
  void start_task(int id, ThreadState& thread);
  void finish_task(ThreadState& thread);
  void start_call(int id, ThreadState& thread);
  void finish_call(ThreadState& thread);
  void start_traffic(int id, ThreadState& thread);
  void finish_traffic();
  TimeByCause time_on(const Task& task, Count chip) const;
  void end_rounds(int thread);
  void hold(const ThreadState& thread, const Step& step);
  /// Counts time that a thread idled, which nothing else accounts for, as latency.
  void settle(TimeByCause& path) const { path[Cause::latency] += state_.now - path.total(); }
  void reject_wait(const ThreadState& thread) const;
  [[noreturn]] void report_stall() const;

  QueueState& queue_at(int frame, std::int32_t copy, QueueId queue, std::int32_t shift = 0);
  bool block(int id, ThreadState& thread, QueueState& queue);
  void wake(QueueState& queue, const TimeByCause& path);
  void push(QueueState& queue, const TimeByCause& path);
  bool receive(int id, ThreadState& thread);
  bool signal(int id, ThreadState& thread);
  bool send(int id, ThreadState& thread);
  int make_message(int thread, TransferId transfer, Until until, bool is_stream);
  int branch_off(int id, std::int32_t hop);
  void schedule_hop(int id, Ticks time);
  void move(int id);
  int port_of(const Message& message, const Hop& hop);
  void cross_link(int id);
  /// The message has waited for its hop until `head`, so what its buffers cannot take stays on the links
  /// before.
  void push_back(const Message& message, Ticks head);
  void start_flow(int id);
  void end_flow(int id);
  void deliver(int id);
  void release_waiter(Message& message, const TimeByCause& path, Ticks at);

  const Program& program_;
  Count first_chip_;
  const SimulationOptions& options_;
  const Memo& memo_;
  State state_;
  FastForward fast_forward_;
  RoutineRun run_;
  std::vector<Event> batch_;
  std::map<int, int> fair_links_;  ///< SimGrid's link of a port.
  std::vector<int> route_;
  std::map<int, std::vector<TimeByCause>> marks_;  ///< By thread.
  Count loop_entries_ = 0;
  Places sites_;  ///< The memoised routines that are called, with their chips.
  struct Site {
    int run;
    Ticks first;
  };
  std::vector<Site> site_runs_;
  Places memories_;  ///< Chips and their tiers.
  std::vector<double> peak_held_;
  static constexpr Count events_between_looks = 1 << 17;
  Count next_look_ = events_between_looks;
  std::optional<double> expected_events_;
  std::unique_ptr<Packets> packets_;
  int generating_ = none;  ///< The thread that waits for the packets.
};

}  // namespace dfsim
