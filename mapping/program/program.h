#pragma once

#include <string>
#include <vector>

#include "arch/system.h"
#include "base/pattern.h"
#include "mapping/program/ticks.h"

namespace dfsim {

using ResourceId = std::int32_t;
using TaskId = std::int32_t;
using TransferId = std::int32_t;
using QueueId = std::int32_t;
using RoutineId = std::int32_t;
constexpr std::int32_t none = -1;

/// A rectangle of PEs.
struct Region {
  Count x = 0;
  Count y = 0;
  Count width = 0;
  Count height = 0;
  Count pes() const { return width * height; }
};

enum class Sharing : std::uint8_t {
  exclusive,  ///< One user at a time, in order of arrival.
  fair,       ///< All users at once, by max-min fairness.
};

/// Something that work occupies. Every chip has its own `ports` of it.
struct Resource {
  std::string name;
  Cause cause = Cause::compute;  ///< What time spent on it, or waiting for it, counts as.
  Sharing sharing = Sharing::exclusive;
  Count ports = 1;
  bool per_replica = false;  ///< Each replica on a chip has a port of its own.
  bool is_fabric = false;    ///< Its ports are those of the chip's Fabric.
  Bandwidth bandwidth;       ///< What it achieves.
  Bandwidth peak;            ///< The datasheet's bandwidth. A region has that of its SRAM.
  Joules energy;             ///< The cost of moving one byte.
  TierId tier = sram;        ///< The memory, if this is its channel.
  Region region;             ///< Empty unless it is a group of PEs.
  Count memory_units = 0;    ///< Its memory units, on a chip that allocates them apart from PEs.
  /// The section that the region is part of: a configuration of the chip, loaded in place of the one before.
  RoutineId section = none;
  Count virtual_channels = 0;  ///< Of a link. Zero: its queue has no limit.
  Ticks buffer_time = 0;       ///< The link fills a channel's buffer in this time.
};

/// A node of a route, which is a tree: a link to cross, or at a leaf the queue to deliver into.
struct Hop {
  ResourceId resource = none;
  QueueId queue = none;
  std::int32_t port = 0;
  std::int32_t chip = 0;   ///< Counted from the sending thread's chip.
  std::int32_t shift = 0;  ///< The hop is in the copy this far along the routine's first axis.
  std::int32_t child = none;
  std::int32_t sibling = none;
  std::int32_t parent = none;
  Ticks duration = 0;  ///< The link is held this long.
  Ticks latency = 0;
};

/// The links of a route are all exclusive or all fair; a fair route does not branch.
struct Transfer {
  std::string name;
  Bytes bytes;
  std::vector<Hop> hops;
  Count copies = 1;  ///< How many messages it stands for, which a group's chips send side by side.
};

/// Work on a group of PEs, as the cost model has timed it.
struct Task {
  std::string name;
  std::string kind;
  ResourceId resource = none;
  TimeByCause launch;  ///< This time passes before the task's work and streams start.
  TimeByCause time;
  /// Traffic to and from memory that overlaps `time`. The task ends when all of it has.
  std::vector<TransferId> streams;
  /// Traffic at a share of a channel that is set aside for the task, and so is part of `time`.
  std::vector<std::pair<ResourceId, double>> reserved_bytes;
  TimeByCause roofline;  ///< The least that datasheet rates allow, under the cause that sets it.
  Ticks compute_floor = 0;
  double model_flops = 0;
  double executed_flops = 0;  ///< What the matrix unit does, without padding, masked scores or skipped zeros.
  double sram_bytes = 0;
  Joules energy;
  Count pes = 0;  ///< How many of the group's PEs have work.
};

/// Packets that every PE of a chip sends. They are too many to list, so the event core makes them.
struct TrafficGenerator {
  System system;
  ResourceId links;
  Pattern pattern;
  Bytes bytes;
  Count packets;
  double load;  ///< A PE's offered share of one link. Zero: as fast as it can inject.
  Count seed;
};

/// How long a thread stays with a message that it sends.
enum class Until : std::uint8_t { posted, left, delivered };

struct Step {
  enum class Kind : std::uint8_t {
    work,
    send,
    signal,
    receive,
    call,
    generate,
    idle,
    hold,
    mark,
    loop,
    end_loop
  };
  Kind kind;
  Until until = Until::posted;
  std::int32_t id = none;
  Count amount = 0;
};

/// A sequence of steps that one agent takes: a group of PEs, a DMA engine, the host.
struct Thread {
  std::string name;
  Count chip = 0;  ///< Counted from the routine's first chip.
  std::vector<Step> steps;

  void work(TaskId task) { steps.push_back({.kind = Step::Kind::work, .id = task}); }
  /// Waits for room in each queue that the transfer delivers into, then sends it.
  void send(TransferId transfer, Until until) { steps.push_back({Step::Kind::send, until, transfer}); }
  /// Waits for room in the queue, then puts a token there at no cost.
  void signal(QueueId queue) { steps.push_back({.kind = Step::Kind::signal, .id = queue}); }
  void receive(QueueId queue) { steps.push_back({.kind = Step::Kind::receive, .id = queue}); }
  /// Runs all copies of a routine, `chips` further on, and waits for the last.
  void call(RoutineId routine, Count chips = 0) {
    steps.push_back({.kind = Step::Kind::call, .id = routine, .amount = chips});
  }
  /// Simulates synthetic traffic until its last packet has arrived.
  void generate(std::int32_t id) { steps.push_back({.kind = Step::Kind::generate, .id = id}); }
  void idle(Ticks ticks) {
    if (ticks > 0) steps.push_back({.kind = Step::Kind::idle, .amount = ticks});
  }
  /// Takes memory, or with negative bytes gives it back.
  void hold(TierId tier, Bytes bytes) {
    if (bytes)
      steps.push_back({.kind = Step::Kind::hold, .id = tier, .amount = static_cast<Count>(bytes.value())});
  }
  /// Ends a round; see Program::rounds.
  void mark() { steps.push_back({.kind = Step::Kind::mark}); }

  template <class Body>
  void repeat(Count times, const Body& body) {
    if (times <= 0) return;
    if (times == 1) return body();
    const auto start = static_cast<std::int32_t>(steps.size());
    steps.push_back({.kind = Step::Kind::loop, .amount = times});
    body();
    if (std::ssize(steps) == start + 1) return steps.pop_back();
    steps.push_back({.kind = Step::Kind::end_loop, .id = start + 1});
  }
};
constexpr int max_loop_depth = 4;

constexpr Count unbounded = Count{1} << 60;

struct Queue {
  std::string name;
  Count capacity = unbounded;  ///< Tokens on their way count against it.
  Count initial = 0;
};

/// A symmetry: `count` copies that do the same, `stride` chips apart. With no stride they share a chip.
struct CopyAxis {
  Count count = 1;
  Count stride = 1;
};

/// Threads that run side by side and meet in queues. It ends when all threads and messages have.
struct Routine {
  std::string name;
  std::vector<CopyAxis> axes;
  std::vector<Thread> threads;
  std::vector<Queue> queues;
  bool scheduled = false;  ///< Every start time is fixed, so a thread that has to wait is an error.
  int block = none;        ///< The block of the graph, if this is its forward or its backward pass.

  struct Place {
    Count chip = 0;
    Count replica = 0;
  };
  Count copies() const;
  /// Where a copy lies, counted from the first copy.
  Place place_of(Count copy) const;
  QueueId add_queue(Queue queue);
};

/// Data that stays in a memory for the whole run.
struct Resident {
  Count chip;
  TierId tier;
  std::string what;
  Bytes bytes;
};

/// What a strategy decides and the event core times.
struct Program {
  std::vector<Resource> resources;
  std::vector<Task> tasks;
  std::vector<Transfer> transfers;
  std::vector<Routine> routines;  ///< A routine calls only those before it.
  std::vector<TrafficGenerator> generators;
  std::vector<Resident> residents;
  std::vector<Count> slow_chips;  ///< In ascending order. Their PEs take `slowdown` times as long.
  double slowdown = 1;
  RoutineId main = none;
  /// The way of a single micro-batch through the mapping, whose length at datasheet rates is the critical
  /// path.
  RoutineId path = none;
  RoutineId update = none;  ///< What follows the last micro-batch of a training step.
  Count sections = 0;       ///< Configurations of a chip that a step loads.
  /// A workload in its steady state is simulated this often; the time between the last two marks is its time.
  Count rounds = 1;

  ResourceId add(Resource resource);
  TaskId add(Task task);
  TransferId add(Transfer transfer);
  RoutineId add(Routine routine);
};

}  // namespace dfsim
