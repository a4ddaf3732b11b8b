#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/pattern.h"
#include "base/units.h"

namespace dfsim {

/// A transfer that tt-metal's profiler saw being issued. Places are those of routers.
struct RecordedTransfer {
  Count cycle;  ///< From the trace's first timestamp.
  Count chip;   ///< The trace's devices are numbered from 0, in the order of their ids.
  Grid issuer;
  /// The other end. A multicast covers the columns and rows that count up from `first` to `last`, and wraps
  /// round the torus where `first` is the greater.
  Grid first;
  Grid last;
  Bytes bytes;
  bool reads;
  int network;
};

/// NoC traffic: recorded on one or more chips, or else drawn from a pattern on one.
struct NocTraffic {
  std::vector<RecordedTransfer> recorded;
  std::string file;
  std::string text;  ///< Of the file, which a trace keeps.
  Pattern pattern = Pattern::uniform;
  Count packets = 1;
  Bytes packet;
  double load = 0;  ///< Zero: as fast as a PE can inject.
  Count seed = 1;

  Count chips() const;
};

/// Reads a tt-metal NoC trace, in the order of issue. Of barriers and kernel ends it uses nothing.
/// Throws an InputError, which names the event, rather than leave out one that moves data.
std::vector<RecordedTransfer> parse_noc_trace(std::string_view text, const std::string& name);

}  // namespace dfsim
