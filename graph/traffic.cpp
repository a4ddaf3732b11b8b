#include "graph/traffic.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "base/encoding.h"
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
enum class Effect : std::uint8_t { none, transfer, sets_state, uses_state };

/// A sound event that cannot be simulated, as opposed to a file in another format.
struct UnsupportedEvent : InputError {
  using InputError::InputError;
};

Effect effect_of(const std::string& type) {
  static const std::map<std::string_view, Effect> effects{
      {"READ", Effect::transfer},
      {"READ_SET_STATE", Effect::sets_state},
      {"READ_SET_TRID", Effect::none},
      {"READ_WITH_STATE", Effect::uses_state},
      {"READ_WITH_STATE_AND_TRID", Effect::uses_state},
      {"READ_DRAM_SHARDED_SET_STATE", Effect::sets_state},
      {"READ_DRAM_SHARDED_WITH_STATE", Effect::uses_state},
      {"WRITE", Effect::transfer},
      {"WRITE_", Effect::transfer},
      {"WRITE_INLINE", Effect::transfer},
      {"WRITE_MULTICAST", Effect::transfer},
      {"WRITE_SET_STATE", Effect::sets_state},
      {"WRITE_SET_TRID", Effect::none},
      {"WRITE_WITH_STATE", Effect::uses_state},
      {"WRITE_WITH_TRID", Effect::transfer},
      {"WRITE_WITH_TRID_SET_STATE", Effect::sets_state},
      {"WRITE_WITH_TRID_WITH_STATE", Effect::uses_state},
      {"SEMAPHORE_INC", Effect::transfer},
      {"SEMAPHORE_INC_MULTICAST", Effect::transfer},
      {"SEMAPHORE_SET_MULTICAST", Effect::transfer},
      {"SEMAPHORE_SET_REMOTE", Effect::transfer},
      // These two touch only the core's own memory.
      {"SEMAPHORE_SET", Effect::none},
      {"SEMAPHORE_WAIT", Effect::none}};
  if (const auto known = effects.find(type); known != effects.end()) return known->second;
  if (type.starts_with("FABRIC_")) {
    throw UnsupportedEvent(
        fmt::format("{} goes to another chip over Ethernet, and only traffic within chips can be replayed",
                    excerpt(type)));
  }
  if (type.find("_BARRIER") != std::string::npos || type.find("_FLUSH") != std::string::npos)
    return Effect::none;
  throw UnsupportedEvent(fmt::format("the type '{}' is unknown, and may move data", excerpt(type)));
}

int network_of(const json& event) {
  const std::string noc = event.value("noc", "NOC_0");
  if (noc != "NOC_0" && noc != "NOC_1") throw InputError("'noc' must be NOC_0 or NOC_1");
  return noc == "NOC_1" ? 1 : 0;
}

void read_other_end(const json& event, RecordedTransfer& transfer) {
  // The profiler may record a semaphore's multicast with one destination only.
  if (transfer.reads || !event.contains("mcast_start_x")) {
    transfer.first = transfer.last = {whole(event, "dx"), whole(event, "dy")};
    return;
  }
  transfer.first = {whole(event, "mcast_start_x"), whole(event, "mcast_start_y")};
  transfer.last = {whole(event, "mcast_end_x"), whole(event, "mcast_end_y")};
  // A multicast starts at the corner that its NoC meets first, and NoC 1 counts down.
  if (transfer.network == 1) std::swap(transfer.first, transfer.last);
}

class EventReader {
 public:
  void add(const json& event) {
    first_cycle_ = std::min(first_cycle_, whole(event, "timestamp"));
    // The markers of a kernel's zones have neither.
    if (!event.contains("type") && !event.contains("num_bytes")) return;
    const std::string type = event.at("type");
    const Effect effect = effect_of(type);
    if (effect == Effect::none) return;

    RecordedTransfer transfer{
        .cycle = whole(event, "timestamp"),
        .chip = event.contains("src_device_id") ? whole(event, "src_device_id") : 0,
        .issuer = {whole(event, "sx"), whole(event, "sy")},
        .bytes = Bytes(event.contains("num_bytes") ? whole(event, "num_bytes", Count{1} << 32) : 0),
        .reads = type.starts_with("READ"),
        .network = network_of(event)};
    if (event.contains("fabric_send") ||
        (event.contains("dst_device_id") && whole(event, "dst_device_id") != transfer.chip)) {
      throw UnsupportedEvent(
          fmt::format("this {} goes to another chip, and only traffic within chips can be replayed", type));
    }
    const CommandBuffer buffer{transfer.chip,           transfer.issuer.x, transfer.issuer.y,
                               event.value("proc", ""), transfer.network,  transfer.reads};
    if (effect == Effect::uses_state) {
      const auto state = states_.find(buffer);
      if (state == states_.end()) {
        throw UnsupportedEvent(fmt::format(
            "{} has no destination, since its processor has set no state on that NoC before it", type));
      }
      transfer.first = state->second.first;
      transfer.last = state->second.last;
      if (!transfer.bytes) transfer.bytes = state->second.bytes;
    } else {
      read_other_end(event, transfer);
    }
    if (effect == Effect::sets_state) {
      states_[buffer] = transfer;
    } else {
      transfers_.push_back(transfer);
      devices_.insert(transfer.chip);
    }
  }

  std::vector<RecordedTransfer> finish() && {
    const std::vector<Count> ids(devices_.begin(), devices_.end());
    for (RecordedTransfer& transfer : transfers_) {
      transfer.cycle -= first_cycle_;
      transfer.chip = std::ranges::lower_bound(ids, transfer.chip) - ids.begin();
    }
    std::ranges::stable_sort(transfers_, {}, &RecordedTransfer::cycle);
    return std::move(transfers_);
  }

 private:
  /// What holds a state: the device, column, row, processor and NoC, and whether it is for reads.
  using CommandBuffer = std::tuple<Count, Count, Count, std::string, int, bool>;

  std::vector<RecordedTransfer> transfers_;
  std::map<CommandBuffer, RecordedTransfer> states_;
  std::set<Count> devices_;
  Count first_cycle_ = std::numeric_limits<Count>::max();
};

}  // namespace

Count NocTraffic::chips() const {
  return recorded.empty() ? 1 : std::ranges::max(recorded, {}, &RecordedTransfer::chip).chip + 1;
}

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
  } catch (const UnsupportedEvent& error) {
    throw InputError(fmt::format("{}: event {}: {}", name, number + 1, error.what()));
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
