#pragma once

#include <memory>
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
  SimGridCore(const SimGridCore&) = delete;
  SimGridCore& operator=(const SimGridCore&) = delete;
  ~SimGridCore();

  /// Runs until the model has no event and no flow is left. Rethrows what the model throws.
  void run(TickModel& model);

  /// A fairly shared link, valid until the run ends.
  int add_link(Bandwidth bandwidth);
  /// A link that is named twice is charged twice.
  void start_flow(int flow, std::span<const int> links, double bytes);
  double remaining_bytes(int flow) const;

 private:
  SimGridCore();
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace dfsim
