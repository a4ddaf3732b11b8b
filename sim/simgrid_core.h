#pragma once

#include <optional>
#include <span>

#include "mapping/program/ticks.h"

namespace dfsim {

/// What SimGrid's engine drives: dfsim's own resource model, which counts in whole ticks.
class TickModel {
 public:
  virtual ~TickModel() = default;
  /// When its next event is due, if it has one.
  virtual std::optional<Ticks> next_event() const = 0;
  /// Processes the events that are due next, and returns the time that it then stands at.
  virtual Ticks process_next() = 0;
  /// The same for as long as no flow is live, since nothing can come between two events then.
  virtual Ticks process_until_a_flow() = 0;
  virtual void flow_ended(int flow, Ticks at) = 0;
};

/// SimGrid's engine, clock and max-min sharing. Only this class includes SimGrid's headers.
/// SimGrid allows one engine a process, so all runs share it, one at a time.
class SimGridCore {
 public:
  static SimGridCore& instance();
  virtual ~SimGridCore() = default;

  /// Runs until the model has no event and no flow is left. Rethrows what the model throws.
  virtual void run(TickModel& model) = 0;

  /// Adds a fairly shared link, which is valid until the run ends.
  virtual int add_link(Bandwidth bandwidth) = 0;
  /// A link that is named twice is charged twice.
  virtual void start_flow(int flow, std::span<const int> links, double bytes) = 0;
  virtual double remaining_bytes(int flow) const = 0;
};

}  // namespace dfsim
