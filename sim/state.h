#pragma once

#include <array>
#include <unordered_map>
#include <vector>

#include "sim/event_queue.h"
#include "sim/held_channels.h"
#include "sim/routine_run.h"

namespace dfsim {

/// Objects with small integer ids, whose places are used again.
template <class T>
class Pool {
 public:
  int add(T object) {
    if (free_.empty()) {
      objects_.push_back(std::move(object));
      return static_cast<int>(objects_.size()) - 1;
    }
    const int id = free_.back();
    free_.pop_back();
    objects_[id] = std::move(object);
    return id;
  }
  void release(int id) { free_.push_back(id); }
  std::size_t live() const { return objects_.size() - free_.size(); }
  T& operator[](int id) { return objects_[id]; }
  const T& operator[](int id) const { return objects_[id]; }
  /// These include the released objects.
  std::vector<T>& all() { return objects_; }
  const std::vector<T>& all() const { return objects_; }

 private:
  std::vector<T> objects_;
  std::vector<int> free_;
};

struct LoopState {
  Count remaining = 0;
  Count entry = 0;  ///< Tells one entry into a loop from the next.
};

struct ThreadState {
  enum class Status : std::uint8_t { running, in_task, in_call, blocked, done };
  const Step* step = nullptr;
  const Step* end = nullptr;
  const Thread* thread = nullptr;
  int frame = 0;
  std::int32_t copy = 0;
  std::int32_t replica = 0;
  std::int32_t chip = 0;
  std::uint32_t order = 0;
  Status status = Status::running;
  std::uint8_t depth = 0;
  std::int32_t pending = 0;  ///< Events and messages that its step still waits for.
  int next_waiter = none;
  int site = none;  ///< The call site, while it is in a memoised call.
  Ticks since = 0;  ///< When its step began.
  /// The causes along the chain of events that led here. A thread that is woken takes over its waker's.
  TimeByCause path;
  std::array<LoopState, max_loop_depth> loops{};
};

struct QueueState {
  Count level = 0;
  Count room = 0;
  Count traffic = 0;  ///< Reservations, arrivals and departures so far.
  int first_waiter = none;
  TimeByCause path;  ///< The causes that led to the latest arrival.
};

/// A running routine.
struct Frame {
  RoutineId routine = none;
  std::vector<QueueState> queues;  ///< Copy by copy.
  std::size_t queues_each = 0;
  std::int32_t ring = 1;  ///< How many copies are simulated along the first axis.
  std::int32_t ring_stride = 0;
  double weight = 1;  ///< How many copies each simulated copy stands for.
  Count live = 0;     ///< How many of its threads and messages have not ended.
  int caller = none;
  Ticks start = 0;
  TimeByCause path;
};

struct Message {
  TransferId transfer;
  std::int32_t hop;
  int frame;
  std::int32_t copy;
  std::int32_t replica;
  std::int32_t chip;
  int waiter;   ///< The thread to resume, or none.
  Until until;  ///< When to resume it.
  bool is_stream;
  bool is_flowing;
  Ticks sent;
  Ticks tail;  ///< When its last byte reaches the hop that it is at.
  TimeByCause path;
};

struct PortState {
  Ticks free_at = 0;
  Load load;

  /// Queues a packet whose head is there `now`, and returns when the head gets the port.
  Ticks take(Ticks now, Ticks duration, double bytes) {
    const Ticks head = std::max(now, free_at);
    free_at = head + duration;
    load.add({real(duration), real(head - now), bytes}, 1);
    return head;
  }
};

/// The ports that a run has used. A resource's ports on a chip are made when the first is asked for.
class Ports {
 public:
  struct Group {
    ResourceId resource;
    std::int32_t chip;
    int first;
    int count;
  };

  /// What each event needs of a resource. A wafer's thousands of whole Resources do not fit the cache.
  struct Traits {
    double joules_a_byte;
    Cause cause;
    bool has_channels;
    bool is_fair;
    bool per_replica;
  };

  /// Where replicas are folded into one, only that one has a port.
  Ports(const Program& program, bool fold);

  const Traits& traits(ResourceId resource) const { return homes_[resource].traits; }
  int find(ResourceId resource, std::int32_t chip, std::int32_t replica, std::int32_t port = 0) {
    const Home& home = homes_[resource];
    return (home.chip == chip ? home.first : first_on(resource, chip)) + port +
           (home.traits.per_replica ? replica : 0);
  }
  void clear();

  std::vector<PortState> states;
  std::vector<Group> groups;

 private:
  /// Most resources are used on one chip only, which spares them a table.
  struct Home {
    Traits traits;
    std::int32_t chip = none;
    int first = none;
  };
  int first_on(ResourceId resource, std::int32_t chip);

  const Program* program_;
  bool fold_;
  std::vector<Home> homes_;
  std::vector<std::vector<int>> elsewhere_;  ///< By resource and chip.
};

/// Numbers pairs in the order in which they first turn up, so that sums over them can lie in a vector.
class Places {
 public:
  int number_of(std::int32_t first, std::int32_t second) {
    const auto key =
        std::uint64_t{static_cast<std::uint32_t>(first)} << 32U | static_cast<std::uint32_t>(second);
    const auto [found, is_new] = numbers_.try_emplace(key, static_cast<int>(pairs.size()));
    if (is_new) pairs.emplace_back(first, second);
    return found->second;
  }

  std::vector<std::pair<std::int32_t, std::int32_t>> pairs;

 private:
  std::unordered_map<std::uint64_t, int> numbers_;
};

/// What a run has added up so far. Fast-forward extrapolates each sum.
struct Tally {
  Totals totals;
  std::vector<double> calls;     ///< By call site.
  std::vector<double> held;      ///< By chip and memory.
  std::vector<double> pe_ticks;  ///< By port.
};

/// Everything that decides how a run goes on.
struct State {
  Ticks now = 0;
  EventQueue events;
  Pool<ThreadState> threads;
  Pool<Frame> frames;
  Pool<Message> messages;
  std::vector<int> flows;  ///< The messages that SimGrid is moving, oldest first.
  Ports* ports = nullptr;
  HeldChannels held_channels;
  Tally tally;
  Timeline timeline;

  void schedule(Ticks time, std::uint32_t order, Event::Kind kind, int id) {
    if (time > max_ticks) reject_too_long();
    events.push({time, order, 4 * static_cast<std::uint32_t>(id) + kind});
  }
};

}  // namespace dfsim
