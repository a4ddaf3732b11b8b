#include "sim/event_queue.h"

namespace dfsim {

std::vector<Event> EventQueue::pending() const {
  std::vector<Event> all;
  for (const std::vector<Event>& bucket : buckets_) all.insert(all.end(), bucket.begin(), bucket.end());
  std::ranges::stable_sort(all, {}, [](const Event& event) { return std::pair(event.time, event.order); });
  return all;
}

void EventQueue::postpone_all(Ticks delay) {
  const std::vector<Event> all = pending();
  for (std::vector<Event>& bucket : buckets_) bucket.clear();
  filled_ = 0;
  last_ += delay;
  for (Event event : all) {
    event.time += delay;
    push(event);
  }
}

}  // namespace dfsim
