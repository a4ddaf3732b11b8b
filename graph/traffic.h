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
  Grid issuer;
  Grid first;  ///< The other end, or two corners of a multicast's rectangle.
  Grid last;
  Bytes bytes;
  bool reads;
  int network;
};

/// Traffic on one chip's NoC: recorded, or else drawn from a pattern.
struct NocTraffic {
  std::vector<RecordedTransfer> recorded;
  std::string file;
  std::string text;  ///< Of the file, which a trace keeps.
  Pattern pattern = Pattern::uniform;
  Count packets = 1;
  double load = 0;  ///< Zero: as fast as a PE can inject.
  Count seed = 1;
};

/// Reads a tt-metal NoC trace, in the order of issue. Of barriers and kernel ends it uses nothing.
std::vector<RecordedTransfer> parse_noc_trace(std::string_view text, const std::string& name);

}  // namespace dfsim
