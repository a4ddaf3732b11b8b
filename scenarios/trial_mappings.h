#pragma once

#include <map>
#include <set>
#include <string>

#include "mapping/choice/choose.h"

namespace dfsim {

/// A mapping to try. A knob without a pick takes its first fallback that fits.
struct TrialMapping {
  const Strategy* strategy;
  Count dp = 1;
  Count tp = 1;
  Count pp = 1;
  Count cp = 1;
  Count fsdp = 1;
  std::map<std::string, std::string> picks;

  Count chips() const { return dp * cp * tp * pp; }
  friend auto operator<=>(const TrialMapping&, const TrialMapping&) = default;
};

/// Maps and simulates trials of one job, each once, and counts the effort.
class TrialMappings {
 public:
  struct Verdict {
    enum class Fit : std::uint8_t { fits, too_large, ruled_out };
    Fit fit = Fit::ruled_out;
    Keys chosen;  ///< The whole `mapping` section, if it fits.
  };

  TrialMappings(Job job, Keys given, double effort);

  /// Only maps it.
  const Verdict& map(const TrialMapping& trial);
  /// Whether it has been mapped, and did not fit.
  bool is_refused(const TrialMapping& trial) const {
    return verdicts_.contains(trial) && verdicts_.at(trial).fit != Verdict::Fit::fits;
  }
  /// Infinite unless it fits and may beat `to_beat`. One that is too costly to simulate loses, unless there
  /// is nothing to beat: then it has its lower bound, so that only what is surely faster takes its place.
  double time_of(const TrialMapping& trial, double to_beat);
  double effort_left() const { return effort_; }

  Keys keys_of(const TrialMapping& trial) const;
  /// Those that the user has left open.
  std::vector<Knob> knobs_of(const TrialMapping& trial);

 private:
  double hardware_bound_of(const TrialMapping& trial);
  double simulate(const Mapping& mapping, const Strategy& strategy, double to_beat);

  Job job_;  ///< It has the chips of the trial at hand.
  std::set<Count> slow_chips_;
  Keys given_;
  double effort_;
  double most_steps_ = 0;         ///< To simulate the first trial.
  double decision_effort_ = 300;  ///< Of the last mapping that fitted.
  /// The steps that make up the job, and how often each runs.
  std::vector<std::pair<Workload, double>> steps_;
  std::map<Count, std::vector<Graph>> graphs_;  ///< Of each step, by a replica's batch.
  std::map<TrialMapping, Verdict> verdicts_;
  /// The time and what it had to beat, by the whole section, which several trials may come to.
  std::map<std::string, std::pair<double, double>> times_;
  std::optional<std::pair<TrialMapping, Choice>> last_mapped_;
};

}  // namespace dfsim
