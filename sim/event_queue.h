#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "mapping/program/ticks.h"

namespace dfsim {

struct Event {
  enum Kind : std::uint32_t { thread, message, packet };
  Ticks time;
  /// Breaks ties by place in the program, not by who came first, so that all copies break them alike.
  std::uint32_t order;
  /// Kind and id in one word. Bit-fields would be written piece by piece, which stalls the next read.
  std::uint32_t subject;

  Kind kind() const { return static_cast<Kind>(subject % 4); }
  int id() const { return static_cast<int>(subject / 4); }
};

/// Pending events as a radix heap: time never goes back, so an event moves only a few times, and the many
/// events of one cycle on a NoC cost no comparisons at all.
class EventQueue {
 public:
  bool empty() const { return filled_ == 0; }
  std::size_t size() const { return size_; }
  /// How far ahead of `now` the events lie, summed with wrap-around: a quick way to tell two states apart.
  std::uint64_t fingerprint(Ticks now) const {
    return sum_of_times_ - size_ * static_cast<std::uint64_t>(now);
  }
  /// The queue must not be empty. The remainder only shows the compiler that the index is in range.
  Ticks next_time() const { return earliest_[std::countr_zero(filled_) % earliest_.size()]; }

  void push(Event event) {
    ++size_;
    sum_of_times_ += event.time;
    file(event);
  }

  /// Replaces `batch` with all events of the next time, in their order.
  void pop_batch(std::vector<Event>& batch) {
    const int bucket = std::countr_zero(filled_);
    std::vector<Event>& events = buckets_[bucket];
    last_ = earliest_[bucket];
    filled_ &= filled_ - 1;
    batch.clear();
    for (const Event& event : events) {
      if (event.time == last_) {
        batch.push_back(event);
      } else {
        file(event);
      }
    }
    events.clear();
    size_ -= batch.size();
    sum_of_times_ -= batch.size() * static_cast<std::uint64_t>(last_);
    if (!std::ranges::is_sorted(batch, {}, &Event::order)) put_in_order(batch);
  }

  /// All events, in the order in which they will happen.
  std::vector<Event> pending() const;
  void postpone_all(Ticks delay);

 private:
  void file(Event event) {
    const auto bucket = std::bit_width(static_cast<std::uint64_t>(event.time ^ last_));
    const std::uint64_t bit = std::uint64_t{1} << bucket;
    earliest_[bucket] = (filled_ & bit) == 0 ? event.time : std::min(earliest_[bucket], event.time);
    filled_ |= bit;
    buckets_[bucket].push_back(event);
  }
  static void put_in_order(std::vector<Event>& batch);

  std::array<std::vector<Event>, 64> buckets_;
  std::array<Ticks, 64> earliest_{};
  std::uint64_t filled_ = 0;
  Ticks last_ = 0;
  std::size_t size_ = 0;
  std::uint64_t sum_of_times_ = 0;
};

}  // namespace dfsim
