#include "graph/traffic.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>

#include "base/errors.h"

namespace dfsim {
namespace {

using nlohmann::json;

Count whole(const json& event, const char* key, Count most = Count{1} << 62) {
  const auto value = event.find(key);
  // pandas saves a column with gaps as 12.0.
  const double number = value != event.end() && value->is_number() ? value->get<double>() : -1;
  if (number < 0 || number > real(most) || number != std::floor(number))
    throw InputError(fmt::format("'{}' must be a whole number from 0 to {}", key, most));
  return value->get<Count>();
}

/// A `_SET_STATE` event names the other end and the size for the `_WITH_STATE` events that follow it.
class EventReader {
 public:
  void add(const json& event) {
    first_cycle_ = std::min(first_cycle_, whole(event, "timestamp"));
    const std::string type = event.value("type", "");
    const auto has = [&](const char* word) { return type.find(word) != std::string::npos; };
    const bool reads = type.starts_with("READ");
    if (!(reads || type.starts_with("WRITE") || type == "SEMAPHORE_INC") || has("BARRIER") || has("FLUSH") ||
        has("SET_TRID"))
      return;

    RecordedTransfer transfer{
        .cycle = whole(event, "timestamp"),
        .issuer = {whole(event, "sx"), whole(event, "sy")},
        .bytes = Bytes(event.contains("num_bytes") ? whole(event, "num_bytes", Count{1} << 32) : 0),
        .reads = reads,
        .network = event.value("noc", "") == "NOC_1" ? 1 : 0};
    RecordedTransfer& state = states_[{transfer.issuer.x, transfer.issuer.y, event.value("proc", ""), reads}];
    if (has("MULTICAST")) {
      transfer.first = {whole(event, "mcast_start_x"), whole(event, "mcast_start_y")};
      transfer.last = {whole(event, "mcast_end_x"), whole(event, "mcast_end_y")};
    } else {
      transfer.first = transfer.last =
          has("WITH_STATE") ? state.first : Grid{whole(event, "dx"), whole(event, "dy")};
    }
    if (has("WITH_STATE") && !transfer.bytes) transfer.bytes = state.bytes;
    if (has("SET_STATE")) {
      state = transfer;
    } else {
      transfers_.push_back(transfer);
    }
  }

  std::vector<RecordedTransfer> finish() && {
    for (RecordedTransfer& transfer : transfers_) transfer.cycle -= first_cycle_;
    std::ranges::stable_sort(transfers_, {}, &RecordedTransfer::cycle);
    return std::move(transfers_);
  }

 private:
  std::vector<RecordedTransfer> transfers_;
  std::map<std::tuple<Count, Count, std::string, bool>, RecordedTransfer> states_;
  Count first_cycle_ = std::numeric_limits<Count>::max();
};

}  // namespace

std::vector<RecordedTransfer> parse_noc_trace(std::string_view text, const std::string& name) {
  EventReader reader;
  Count number = 0;
  // Each event is dropped once it is read, so a long trace is never held as a tree.
  const auto on_event = [&](int depth, json::parse_event_t kind, const json& value) {
    const bool is_object =
        kind == json::parse_event_t::object_start || kind == json::parse_event_t::object_end;
    if (depth > 8 || (depth == 0 && is_object) || (depth == 1 && !is_object))
      throw InputError("expected a flat list of events");
    if (depth != 1 || kind != json::parse_event_t::object_end) return true;
    reader.add(value);
    ++number;
    return false;
  };
  try {
    if (const json rest = json::parse(text, on_event, true, true); rest != json::array())
      throw InputError("expected a list of events");
  } catch (const std::exception& error) {
    std::string_view problem = error.what();
    if (problem.starts_with("[json.")) problem = problem.substr(problem.find(' ') + 1, 200);
    throw InputError(fmt::format("{}: event {}: not a tt-metal NoC trace: {}", name, number + 1, problem));
  }
  std::vector<RecordedTransfer> transfers = std::move(reader).finish();
  if (transfers.empty()) throw InputError(name + ": the trace has no READ or WRITE event");
  return transfers;
}

}  // namespace dfsim
