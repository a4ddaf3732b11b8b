#include "mapping/program/program.h"

namespace dfsim {
namespace {

template <class T>
std::int32_t append(std::vector<T>& list, T item) {
  list.push_back(std::move(item));
  return static_cast<std::int32_t>(list.size()) - 1;
}

}  // namespace

Count Routine::copies() const {
  Count product = 1;
  for (const CopyAxis& axis : axes) product *= axis.count;
  return product;
}

Routine::Place Routine::place_of(Count copy) const {
  Place place;
  for (const CopyAxis& axis : axes) {
    place.chip += copy % axis.count * axis.stride;
    place.replica += axis.stride == 0 ? copy % axis.count : 0;
    copy /= axis.count;
  }
  return place;
}

QueueId Routine::add_queue(Queue queue) {
  return append(queues, std::move(queue));
}
ResourceId Program::add(Resource resource) {
  return append(resources, std::move(resource));
}
TaskId Program::add(Task task) {
  return append(tasks, std::move(task));
}
TransferId Program::add(Transfer transfer) {
  return append(transfers, std::move(transfer));
}
RoutineId Program::add(Routine routine) {
  return append(routines, std::move(routine));
}

}  // namespace dfsim
