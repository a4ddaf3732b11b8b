#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "base/errors.h"
#include "base/text.h"
#include "tools/report/activity.h"

namespace dfsim::report {
namespace {

using namespace trace;

constexpr std::size_t max_rows = 20'000'000;
constexpr int max_depth = 100;

/// `times` repeats of a group, the first of them `offset` later than the group's own rows.
struct Use {
  std::size_t group;
  double offset;
  double period;
  double times = 1;
  bool is_first = false;  ///< Its first repeat is the one that the trace holds.
};

/// A run of a routine, or a period of one.
struct Group {
  std::vector<Block> blocks;
  std::vector<Use> uses;
  std::vector<Block> sums;  ///< One a track, with its uses.
  int depth = 0;            ///< Zero until `sums` are known.
};

/// What decides whether a row is part of the period of a jump.
struct Ending {
  double time;
  double repeats;
};

/// The rows of a table, each with its ending. Within a part they are in order of time.
template <class Record>
struct Recorded {
  std::vector<Record> records;
  std::vector<Ending> endings;
};

using Range = std::pair<std::size_t, std::size_t>;

class Unfolder {
 public:
  explicit Unfolder(const Reader& trace) : trace_(trace), parts_(trace.all<PartRow>()) {
    const std::size_t rows = trace.count<TaskRow>() + trace.count<TransferRow>();
    if (rows > max_rows) {
      throw InputError(
          fmt::format("{} has {} tasks and transfers, past the limit of {}; run with engine.fold=true",
                      trace.file().name(), with_commas(rows), with_commas(max_rows)));
    }
    const StepRow& last = trace.steps().back();
    constexpr double under_half_a_tick = 0.4 / ticks_per_second;
    activity_.tolerance = std::max(under_half_a_tick, 1e-14 * (last.start_s + last.time_s * last.repeats));
    read_rows();
    groups_.resize(parts_.size());
    for (std::size_t part = 0; part < parts_.size(); ++part) build(part);
    tasks_ = transfers_ = {};
    groups_.push_back(lay_out_steps());
  }

  Activity unfold(double most) && {
    const std::size_t root = groups_.size() - 1;
    for (const Block& sum : sums_of(root, 0)) activity_.end = std::max(activity_.end, sum.end);
    const double least = count_at(2 * activity_.end + 1);
    // A trace whose own rows are past the limit can still afford half as many again.
    most = std::max(most, 1.5 * least);
    double count = count_at(0);
    for (double resolution = activity_.tolerance; count > most; resolution *= 1.5)
      count = count_at(resolution);
    activity_.blocks.reserve(static_cast<std::size_t>(count));
    emit(root, 0, true);
    return std::move(activity_);
  }

 private:
  std::int32_t track_of(Track::Kind kind, std::int32_t chip, Name name) {
    const auto [found, is_new] = tracks_.try_emplace({kind, chip, name}, activity_.tracks.size());
    if (is_new) activity_.tracks.push_back({kind, chip, trace_[name]});
    return found->second;
  }

  template <class Row>
  Block& add(Recorded<Block>& list, const Row& row, Track::Kind kind) {
    const std::int32_t track = track_of(kind, row.chip, row.resource);
    activity_.tracks[track].cause = row.cause;
    activity_.tracks[track].copies = row.copies;
    list.endings.push_back({row.start_s + row.duration_s, row.repeats});
    return list.records.emplace_back(Block{.start = row.start_s,
                                           .end = row.start_s + row.duration_s,
                                           .track = track,
                                           .name = row.name,
                                           .to_chip = row.chip,
                                           .cause = row.cause});
  }

  void read_rows() {
    using enum Track::Kind;
    trace_.each<PlacementRow>([&](const PlacementRow& row) { track_of(units, row.chip, row.resource); });
    tasks_.records.reserve(trace_.count<TaskRow>());
    trace_.each<TaskRow>(
        [&](const TaskRow& row) { add(tasks_, row, row.pes > 0 ? units : overheads).amount = row.flops; });
    const auto known = [&](std::int32_t chip, Name name) {
      const auto found = tracks_.find({units, chip, name});
      return found == tracks_.end() ? no_track : found->second;
    };
    transfers_.records.reserve(trace_.count<TransferRow>());
    trace_.each<TransferRow>([&](const TransferRow& row) {
      Block& block = add(transfers_, row, transfers);
      block.amount = row.bytes;
      block.from = known(row.chip, row.from);
      block.to = known(row.to_chip, row.to);
      block.to_chip = row.to_chip;
    });
    trace_.each<CallRow>([&](const CallRow& row) {
      if (row.part < 0 || row.part >= std::ssize(parts_)) trace_.file().reject("a call is of no part");
      const double offset = row.start_s - parts_[row.part].start_s;
      const bool is_first = std::abs(offset) <= activity_.tolerance;
      calls_.records.push_back({static_cast<std::size_t>(row.part), offset, row.duration_s, 1, is_first});
      calls_.endings.push_back({row.start_s + row.duration_s, row.repeats});
    });
    jumps_ = trace_.all<JumpRow>();
  }

  Range range_of(std::size_t part, Count PartRow::* first, std::size_t rows) const {
    const auto begin = static_cast<std::size_t>(parts_[part].*first);
    const auto end = part + 1 < parts_.size() ? static_cast<std::size_t>(parts_[part + 1].*first) : rows;
    if (begin > end || end > rows) trace_.file().reject("its parts do not match its rows");
    return {begin, end};
  }

  /// Adds the rows that ended within the period before a jump.
  template <class Record>
  void add_period(std::vector<Record>& into, const Recorded<Record>& list, Range range, const JumpRow& jump,
                  double repeats_of_part) const {
    const double from = jump.start_s - jump.period_s;
    const std::span endings(list.endings.data() + range.first, range.second - range.first);
    for (auto ending = std::ranges::lower_bound(endings, from - activity_.tolerance, {}, &Ending::time);
         ending != endings.end() && ending->time <= jump.start_s + activity_.tolerance; ++ending) {
      // What ended as the period began may have come before or after. Only the latter has the jump's factor.
      if (ending->time <= from + activity_.tolerance &&
          std::fmod(std::round(ending->repeats / repeats_of_part), real(jump.periods) + 1) != 0) {
        continue;
      }
      into.push_back(list.records[range.first + (ending - endings.begin())]);
    }
  }

  void build(std::size_t part) {
    const Range tasks = range_of(part, &PartRow::first_task, tasks_.records.size());
    const Range transfers = range_of(part, &PartRow::first_transfer, transfers_.records.size());
    const Range calls = range_of(part, &PartRow::first_call, calls_.records.size());
    const Range jumps = range_of(part, &PartRow::first_jump, jumps_.size());
    Group run;
    run.blocks.reserve(tasks.second - tasks.first + transfers.second - transfers.first);
    for (const auto& [list, range] : {std::pair(&tasks_, tasks), std::pair(&transfers_, transfers)})
      run.blocks.insert(run.blocks.end(), list->records.data() + range.first,
                        list->records.data() + range.second);
    for (std::size_t row = jumps.first; row < jumps.second; ++row) {
      const JumpRow& jump = jumps_[row];
      if (jump.periods < 1 || jump.period_s < 0) trace_.file().reject("a jump goes backwards");
      Group period;
      add_period(period.blocks, tasks_, tasks, jump, parts_[part].repeats);
      add_period(period.blocks, transfers_, transfers, jump, parts_[part].repeats);
      add_period(period.uses, calls_, calls, jump, parts_[part].repeats);
      const double from = jump.start_s - jump.period_s - activity_.tolerance;
      for (std::size_t inner = row; inner > jumps.first && jumps_[inner - 1].start_s >= from; --inner)
        period.uses.push_back(run.uses[inner - 1 - jumps.first]);
      run.uses.push_back({groups_.size(), jump.period_s, jump.period_s, real(jump.periods)});
      groups_.push_back(std::move(period));
    }
    run.uses.insert(run.uses.end(), calls_.records.data() + calls.first,
                    calls_.records.data() + calls.second);
    groups_[part] = std::move(run);
  }

  Group lay_out_steps() {
    Group run;
    double steps_before = 0;
    for (std::size_t part = 0; part < parts_.size(); ++part) {
      if (part > 0 && parts_[part].step == parts_[part - 1].step) continue;
      const StepRow& step = trace_[parts_[part].step];
      // A sample may stand for half a step, which it then shares with its neighbour.
      const double first = std::round(steps_before);
      const double offset = (first - steps_before) * step.time_s;
      steps_before += step.repeats;
      if (step.rounds == 1 || trace_.steps().size() == 1) {
        run.uses.push_back(
            {part, offset, step.time_s, std::max(std::round(steps_before) - first, 1.0), true});
        continue;
      }
      // Its rounds took longer than the step counts for, so only their average has a place.
      ++stretches_;
      for (const Block& sum : sums_of(part, 0)) {
        Block& block = run.blocks.emplace_back(Block{.count = 0, .track = sum.track, .stretch = stretches_});
        block.absorb(sum, step.repeats / real(step.rounds));
        block.start = step.start_s;
        block.end = step.start_s + step.time_s * step.repeats;
      }
    }
    return run;
  }

  static Block repeated(const Block& sum, const Use& use, double offset) {
    Block block{.count = 0, .track = sum.track};
    block.absorb(sum, use.times, use.period);
    block.start += offset + use.offset;
    block.end += offset + use.offset;
    return block;
  }

  const std::vector<Block>& sums_of(std::size_t index, int callers) {
    Group& group = groups_[index];
    if (callers + group.depth > max_depth) trace_.file().reject("its calls go round in a circle");
    if (group.depth > 0) return group.sums;
    std::map<std::int32_t, Block> sums;
    const auto add = [&](const Block& block) {
      sums.try_emplace(block.track, Block{.count = 0, .track = block.track}).first->second.absorb(block);
    };
    for (const Block& block : group.blocks) add(block);
    int depth = 1;
    for (const Use& use : group.uses) {
      for (const Block& sum : sums_of(use.group, callers + 1)) add(repeated(sum, use, 0));
      depth = std::max(depth, groups_[use.group].depth + 1);
    }
    for (const auto& [track, sum] : sums) group.sums.push_back(sum);
    group.depth = depth;
    return group.sums;
  }

  /// The repeats of a use that are laid out; the others become one sum.
  double laid_out(const Use& use, bool is_first) const {
    if (use.period >= resolution_) return use.times;
    return is_first && use.is_first ? 1 : 0;
  }

  double count_at(double resolution) {
    resolution_ = resolution;
    counts_.assign(groups_.size(), {-1, -1});
    return count(groups_.size() - 1, true);
  }

  double count(std::size_t group, bool is_first) {
    double& known = counts_[group].at(is_first ? 1 : 0);
    if (known >= 0) return known;
    known = real(groups_[group].blocks.size());
    for (const Use& use : groups_[group].uses) {
      const double times = laid_out(use, is_first);
      if (times > 0) known += count(use.group, is_first && use.is_first);
      if (times > 1) known += (times - 1) * std::max(count(use.group, false), 1.0);
      if (times < use.times) known += real(groups_[use.group].sums.size());
    }
    return known;
  }

  void emit(std::size_t group, double offset, bool is_first) {
    for (const Block& own : groups_[group].blocks) {
      Block& block = activity_.blocks.emplace_back(own);
      block.start += offset;
      block.end += offset;
    }
    for (Use use : groups_[group].uses) {
      const auto times = static_cast<Count>(laid_out(use, is_first));
      for (Count repeat = 0; repeat < times; ++repeat)
        emit(use.group, offset + use.offset + real(repeat) * use.period,
             is_first && use.is_first && repeat == 0);
      use.times -= real(times);
      if (use.times == 0) continue;
      ++stretches_;
      for (const Block& sum : groups_[use.group].sums)
        activity_.blocks.emplace_back(repeated(sum, use, offset + real(times) * use.period)).stretch =
            stretches_;
    }
  }

  const Reader& trace_;
  std::vector<PartRow> parts_;
  std::vector<JumpRow> jumps_;
  Recorded<Block> tasks_;
  Recorded<Block> transfers_;
  Recorded<Use> calls_;
  std::map<std::tuple<Track::Kind, std::int32_t, Name>, std::int32_t> tracks_;
  std::vector<Group> groups_;  ///< The parts, the periods of their jumps, and last the whole run.
  double resolution_ = 0;      ///< Shorter calls and periods are summed.
  std::vector<std::array<double, 2>> counts_;
  std::int32_t stretches_ = 0;
  Activity activity_;
};

}  // namespace

void Block::absorb(const Block& other, double times, double period) {
  if (count == 0 && times == 1) {
    *this = other;
    return;
  }
  if (count == 1) summed.at(index_of(cause)) = static_cast<float>(end - start);
  for (std::size_t index = 0; index < cause_count; ++index) {
    const double own = index == index_of(other.cause) ? other.end - other.start : 0;
    summed[index] += static_cast<float>((other.is_sum() ? other.summed[index] : own) * times);
  }
  const double last = other.end + (times - 1) * period;
  start = count == 0 ? other.start : std::min(start, other.start);
  end = count == 0 ? last : std::max(end, last);
  count += other.count * times;
  amount += other.amount * times;
  critical = critical || other.critical;
  from = to = no_track;
}

Activity unfold(const Reader& trace, double most) {
  return Unfolder(trace).unfold(most);
}

}  // namespace dfsim::report
