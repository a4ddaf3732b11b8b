#include "sim/event_queue.h"

namespace dfsim {

void EventQueue::put_in_order(std::vector<Event>& batch) {
  constexpr std::size_t worth_a_buffer = 16;
  if (batch.size() > worth_a_buffer) {
    std::ranges::stable_sort(batch, {}, &Event::order);
    return;
  }
  for (auto next = batch.begin() + 1; next != batch.end(); ++next) {
    for (auto at = next; at != batch.begin() && at->order < (at - 1)->order; --at) std::iter_swap(at, at - 1);
  }
}

std::vector<Event> EventQueue::pending() const {
  std::vector<Event> all;
  all.reserve(size_);
  for (const std::vector<Event>& bucket : buckets_) all.insert(all.end(), bucket.begin(), bucket.end());
  std::ranges::stable_sort(all, {}, [](const Event& event) { return std::pair(event.time, event.order); });
  return all;
}

void EventQueue::postpone_all(Ticks delay) {
  const std::vector<Event> all = pending();
  for (std::vector<Event>& bucket : buckets_) bucket.clear();
  filled_ = size_ = sum_of_times_ = 0;
  last_ += delay;
  for (Event event : all) {
    event.time += delay;
    push(event);
  }
}

}  // namespace dfsim
