#pragma once

#include <functional>
#include <map>

#include "sim/folder.h"
#include "sim/packets.h"
#include "sim/simgrid_core.h"
#include "sim/state.h"

namespace dfsim {

/// What an executor needs to know of the routines that have been played before it.
struct Earlier {
  std::vector<Play> plays;
  /// Whether slow chips break the symmetry of a routine that begins on a chip.
  std::function<bool(RoutineId routine, Count chip)> varies;
  /// Whether an earlier play stands for a call. Otherwise it has to be played in place.
  std::function<bool(const Step& call)> is_replayed;
  std::function<int(RoutineId routine, Count chip)> play_of;
};

/// Plays one routine on SimGrid's engine. Lanes are state machines, not actors: each runs until its step
/// has to wait, and an event resumes it. executor.cpp has the lanes, and messages.cpp what moves between
/// them.
class Executor final : public TickModel {
 public:
  Executor(const Program& program, RoutineId routine, Count first_chip, const PlayOptions& options,
           Ports& ports, const Earlier& earlier);

  /// Throws a RunError that says who waits for what if the routine cannot end.
  Play run() &&;

 private:
  std::optional<Ticks> next_event() const override;
  Ticks play_next() override;
  Ticks play_until_a_flow() override;
  void flow_ended(int flow, Ticks at) override;

  /// Reports the progress of a long play, and refuses one that cannot end within the limit.
  void look_ahead();
  /// The axes along which a routine's copies are played. Along the others one stands for all.
  std::vector<CopyAxis> played_axes(RoutineId routine, Count chip) const;
  void collect();

  void resume_at(int lane, Ticks time) { state_.schedule(time, state_.lanes[lane].order, Event::lane, lane); }
  void enter(RoutineId routine, std::int32_t chip, int caller);
  void leave(int frame, const TimeByCause& path);
  void resume(int lane);
  /// Takes the lane's next step, and returns whether it can take another at once.
  bool take_step(int id, LaneState& lane);
  void start_task(int id, LaneState& lane);
  void finish_task(LaneState& lane);
  void start_call(int id, LaneState& lane);
  void finish_call(LaneState& lane);
  void start_swarm(int id, LaneState& lane);
  void finish_swarm();
  TimeByCause time_on(const Task& task, Count chip) const;
  void end_rounds(int lane);
  void hold(const LaneState& lane, const Step& step);
  /// Counts time that a lane idled, which nothing else accounts for, as latency.
  void settle(TimeByCause& path) const { path[Cause::latency] += state_.now - path.total(); }
  void reject_wait(const LaneState& lane) const;
  [[noreturn]] void report_stall() const;

  QueueState& queue_at(int frame, std::int32_t copy, QueueId queue, std::int32_t shift = 0);
  bool block(int id, LaneState& lane, QueueState& queue);
  void wake(QueueState& queue, const TimeByCause& path);
  void push(QueueState& queue, const TimeByCause& path);
  bool receive(int id, LaneState& lane);
  bool signal(int id, LaneState& lane);
  bool send(int id, LaneState& lane);
  int make_message(int lane, TransferId transfer, Until until, bool is_stream);
  int branch_off(int id, std::int32_t hop);
  void schedule_hop(int id, Ticks time);
  void move(int id);
  int port_of(const Message& message, const Hop& hop);
  void cross_link(int id);
  void start_flow(int id);
  void end_flow(int id);
  void deliver(int id);
  void release_waiter(Message& message, const TimeByCause& path, Ticks at);

  const Program& program_;
  Count first_chip_;
  const PlayOptions& options_;
  const Earlier& earlier_;
  State state_;
  Folder folder_;
  Play play_;
  std::vector<Event> batch_;
  std::map<int, int> fair_links_;  ///< SimGrid's link of a port.
  std::vector<int> route_;
  std::map<int, std::vector<TimeByCause>> marks_;  ///< By lane.
  Count loop_entries_ = 0;
  Places sites_;  ///< Routines that are replayed, and their chips.
  struct Site {
    int play;
    Ticks first;
  };
  std::vector<Site> site_plays_;
  Places memories_;  ///< Chips and their tiers.
  std::vector<double> peak_held_;
  static constexpr Count events_between_looks = 1 << 17;
  Count next_look_ = events_between_looks;
  std::optional<double> unfolded_events_;
  std::optional<Packets> packets_;
  int swarming_ = none;  ///< The lane that waits for them.
};

}  // namespace dfsim
