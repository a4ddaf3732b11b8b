#include "mapping/lowering/collectives.h"

#include <fmt/format.h>

#include "base/text.h"
#include "mapping/lowering/collective_algorithms.h"

namespace dfsim {

void Collectives::run(Thread& thread, Collective kind, Bytes bytes, CopyAxis group, CopyAxis others) {
  if (group.count == 1) return;
  const auto [routine, is_new] = lowered_.try_emplace({kind, bytes, group.count, group.stride, others.count});
  if (is_new) routine->second = lower(kind, bytes, group, others);
  thread.call(routine->second);
}

RoutineId Collectives::lower(Collective kind, Bytes bytes, CopyAxis group, CopyAxis others) {
  const std::vector<Row> rows = rows_of(builder_->network(), group);
  Thread thread{fmt::format("{} of {}", name_of(kind), to_text(bytes))};
  builder_->start_collective(thread);

  const auto along = [&](std::size_t row, Collective step, bool shrinks) {
    Bytes part = bytes;
    std::vector<CopyAxis> parallel{others};
    for (std::size_t other = 0; other < rows.size(); ++other) {
      if (other < row && shrinks) part = ceil_div(part, rows[other].members.count);
      // A broadcast has reached only the first member of the inner rows so far.
      if (other > row || (other < row && step != Collective::broadcast))
        parallel.push_back(rows[other].members);
    }
    thread.call(lower_along_row(*builder_, {step, part, rows[row], parallel, scheduled_}));
  };
  const std::size_t last = rows.size() - 1;
  switch (kind) {
    case Collective::all_reduce:
      for (std::size_t row = 0; row < last; ++row) along(row, Collective::reduce_scatter, true);
      along(last, kind, true);
      for (std::size_t row = last; row-- > 0;) along(row, Collective::all_gather, true);
      break;
    case Collective::reduce_scatter:
    case Collective::all_to_all:
      for (std::size_t row = 0; row <= last; ++row) along(row, kind, kind == Collective::reduce_scatter);
      break;
    case Collective::all_gather:
    case Collective::broadcast:
      for (std::size_t row = rows.size(); row-- > 0;) along(row, kind, kind == Collective::all_gather);
      break;
  }
  return builder_->add(Routine{.name = thread.name, .threads = {thread}, .scheduled = scheduled_});
}

}  // namespace dfsim
