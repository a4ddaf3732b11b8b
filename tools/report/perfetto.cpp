#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <ostream>
#include <queue>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/files.h"
#include "tools/report/activity.h"
#include "tools/report/json.h"
#include "tools/report/memory_levels.h"
#include "tools/report/report.h"

namespace dfsim::report {
namespace {

using namespace trace;

/// Perfetto counts in nanoseconds. Rounding starts and ends, not durations, keeps neighbours from
/// overlapping.
std::int64_t nanoseconds(double seconds) {
  return std::llround(std::clamp(seconds, 0.0, 1e9) * 1e9);
}

std::string microseconds(std::int64_t nanoseconds) {
  return fmt::format(FMT_COMPILE("{}.{:03}"), nanoseconds / 1000, nanoseconds % 1000);
}

class Exporter {
 public:
  Exporter(const Reader& trace, Activity activity, std::ostream& out)
      : trace_(trace), activity_(std::move(activity)), out_(out) {
    std::ranges::stable_sort(activity_.blocks, {}, &Block::start);
  }

  void write() {
    out_ << R"({"displayTimeUnit":"ns","traceEvents":[)";
    add_threads();
    for (std::size_t block = 0; block < threads_.size(); ++block) add_slice(block);
    add_flows();
    add_packets();
    add_memory();
    for (const std::int32_t chip : chips_) {
      event(FMT_COMPILE(R"("ph":"M","name":"process_name","pid":{},"args":{{"name":"chip {}"}})"),
            process(chip), chip);
      event(FMT_COMPILE(R"("ph":"M","name":"process_sort_index","pid":{},"args":{{"sort_index":{}}})"),
            process(chip), chip);
    }
    out_ << "\n]}\n";
  }

 private:
  /// Process 0 is the kernel's to Perfetto.
  std::int64_t process(std::int32_t chip) {
    chips_.insert(chip);
    return std::int64_t{chip} + 1;
  }
  const Track& track(const Block& block) const { return activity_.tracks[block.track]; }

  template <class Format, class... Values>
  void event(const Format& format, const Values&... values) {
    line_.clear();
    line_.append(std::exchange(separator_, ",\n{"));
    fmt::format_to(fmt::appender(line_), format, values...);
    line_.push_back('}');
    out_.write(line_.data(), std::ssize(line_));
  }

  /// Slices of a thread may not overlap, so a track takes as many threads as it has blocks under way at once.
  void add_threads() {
    using Slot = std::pair<std::int64_t, std::int64_t>;  // When it is free, and its number on the track.
    std::vector<std::priority_queue<Slot, std::vector<Slot>, std::greater<>>> slots(activity_.tracks.size());
    for (const Block& block : activity_.blocks) {
      auto& own = slots[block.track];
      std::int64_t slot = std::ssize(own);
      if (!own.empty() && own.top().first <= nanoseconds(block.start)) {
        slot = own.top().second;
        own.pop();
      }
      own.emplace(nanoseconds(block.end), slot);
      threads_.push_back(slot);
    }
    // A thread whose number is that of a process would be taken for its main thread.
    std::int64_t thread = 0;
    for (const Track& track : activity_.tracks) thread = std::max(thread, process(track.chip) + 1);
    std::vector<std::int64_t> first_thread;
    for (const Track& track : activity_.tracks) {
      const std::size_t count = slots[first_thread.size()].size();
      first_thread.push_back(thread);
      for (std::size_t slot = 0; slot < count; ++slot) {
        std::string name = track.name.empty() ? "no link" : track.name;
        if (track.copies > 1) name += fmt::format(" (1 of {})", track.copies);
        if (slot > 0) name += fmt::format(" #{}", slot + 1);
        event(FMT_COMPILE(R"("ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":{}}})"),
              process(track.chip), thread++, json_string(name));
      }
    }
    for (std::size_t block = 0; block < threads_.size(); ++block)
      threads_[block] += first_thread[activity_.blocks[block].track];
  }

  const std::string& name_string(Name name) {
    const auto [found, is_new] = names_.try_emplace(name);
    if (is_new) found->second = json_string(trace_[name]);
    return found->second;
  }

  void add_slice(std::size_t index) {
    const Block& block = activity_.blocks[index];
    const bool moves = track(block).kind == Track::Kind::transfers;
    const std::int64_t start = nanoseconds(block.start);
    event(FMT_COMPILE(R"("ph":"X","name":{},"cat":"{}","pid":{},"tid":{},"ts":{},"dur":{},)"
                      R"("args":{{"count":{},"busy_s":{:.9g},"{}":{},"critical":{}}})"),
          block.is_sum() ? (moves ? "\"transfers, summed\"" : "\"tasks, summed\"")
                         : name_string(block.name).c_str(),
          block.is_sum() ? "summed" : name_of(block.cause), process(track(block).chip), threads_[index],
          microseconds(start), microseconds(std::max<std::int64_t>(nanoseconds(block.end) - start, 0)),
          block.count, block.busy(), moves ? "bytes" : "flops", block.amount, block.critical);
  }

  /// An arrow runs from the task that sent a transfer, through the transfer, to the first task after its
  /// arrival.
  void add_flows() {
    const std::vector<Block>& blocks = activity_.blocks;
    std::vector<std::vector<std::size_t>> on_track(activity_.tracks.size());
    std::map<std::int32_t, std::vector<std::size_t>> on_chip;
    for (std::size_t block = 0; block < blocks.size(); ++block) {
      if (track(blocks[block]).kind != Track::Kind::units) continue;
      on_track[blocks[block].track].push_back(block);
      on_chip[track(blocks[block]).chip].push_back(block);
    }
    const auto first_from = [&](const std::vector<std::size_t>& tasks, double time) {
      return std::ranges::lower_bound(tasks, time - activity_.tolerance, {},
                                      [&](std::size_t task) { return blocks[task].start; });
    };
    for (std::size_t index = 0; index < blocks.size(); ++index) {
      const Block& block = blocks[index];
      if (track(block).kind != Track::Kind::transfers || block.is_sum()) continue;
      const bool leaves = block.to_chip != track(block).chip;
      std::vector<std::size_t> chain;
      if (block.from != no_track || leaves) {
        const auto& tasks = block.from == no_track ? on_chip[track(block).chip] : on_track[block.from];
        if (const auto next = first_from(tasks, block.start); next != tasks.begin())
          chain.push_back(*std::prev(next));
      }
      chain.push_back(index);
      if (block.to != no_track || leaves) {
        const auto& tasks = block.to == no_track ? on_chip[block.to_chip] : on_track[block.to];
        if (const auto next = first_from(tasks, block.end); next != tasks.end()) chain.push_back(*next);
      }
      for (std::size_t link = 0; link < chain.size() && chain.size() > 1; ++link) {
        const char* last = link + 1 == chain.size() ? "f" : "t";
        event(FMT_COMPILE(
                  R"("ph":"{}","bp":"e","name":"transfer","cat":"flow","id":{},"pid":{},"tid":{},"ts":{})"),
              link == 0 ? "s" : last, index + 1, process(track(blocks[chain[link]]).chip),
              threads_[chain[link]], microseconds(nanoseconds(blocks[chain[link]].start)));
      }
    }
  }

  void add_packets() {
    std::size_t id = 0;
    trace_.each<PacketRow>([&](const PacketRow& row) {
      event(
          FMT_COMPILE(
              R"("ph":"b","name":"packet","cat":"noc","id":{},"pid":{},"ts":{},"args":{{"from":"{}x{}","to":"{}x{}"}})"),
          ++id, process(0), microseconds(nanoseconds(row.start_s)), row.from_x, row.from_y, row.to_x,
          row.to_y);
      event(FMT_COMPILE(R"("ph":"e","name":"packet","cat":"noc","id":{},"pid":{},"ts":{})"), id, process(0),
            microseconds(nanoseconds(row.start_s + row.duration_s)));
    });
  }

  void add_memory() {
    for (const MemoryLevels& memory : memory_levels(trace_)) {
      const std::string name = json_string(memory.tier);
      for (const MemoryLevels::Level& level : memory.levels) {
        event(FMT_COMPILE(R"("ph":"C","name":{},"pid":{},"ts":{},"args":{{"bytes":{}}})"), name,
              process(memory.chip), microseconds(nanoseconds(level.time)), level.bytes);
      }
    }
  }

  const Reader& trace_;
  Activity activity_;
  std::ostream& out_;
  fmt::memory_buffer line_;
  std::string_view separator_ = "\n{";
  std::vector<std::int64_t> threads_;  ///< By block.
  std::set<std::int32_t> chips_;
  std::unordered_map<Name, std::string> names_;
};

}  // namespace

void write_perfetto(const std::filesystem::path& input, double most_slices,
                    const std::filesystem::path& output) {
  const Reader trace(input);
  OutputFile file(output);
  Activity activity = unfold(trace, most_slices);
  mark_critical_path(activity);
  file.stream([&](std::ostream& out) { Exporter(trace, std::move(activity), out).write(); });
  file.commit();
}

}  // namespace dfsim::report
