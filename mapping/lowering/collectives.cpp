#include "mapping/lowering/collectives.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "base/text.h"
#include "mapping/lowering/collective_algorithms.h"
#include "mapping/lowering/collective_plan.h"

namespace dfsim {
namespace {

/// Makes routines of a plan. A row's plan that recurs in it becomes one routine.
class PlanLowering {
 public:
  PlanLowering(ProgramBuilder& builder, std::string name, bool scheduled)
      : builder_(&builder), name_(std::move(name)), scheduled_(scheduled) {}

  RoutineId run(const CollectivePlan& plan) {
    Thread thread{name_};
    builder_->start_collective(thread);
    if (plan.rendezvous) thread.call(lower_rendezvous(*builder_, *plan.rendezvous));
    add(thread, plan.messages);
    return routine_of({thread});
  }

 private:
  RoutineId routine_of(std::vector<Thread> threads) {
    return builder_->add(Routine{.name = name_, .threads = std::move(threads), .scheduled = scheduled_});
  }

  void add(Thread& thread, const PlanPart& part) {
    if (part.row) {
      const auto [routine, is_new] = rows_.try_emplace(part.row.get());
      if (is_new) routine->second = lower_along_row(*builder_, *part.row);
      thread.call(routine->second);
    } else if (part.side_by_side) {
      std::vector<Thread> threads;
      for (const PlanPart& inner : part.parts) add(threads.emplace_back(Thread{name_}), inner);
      thread.call(routine_of(std::move(threads)));
    } else {
      thread.repeat(part.repeats, [&] {
        for (const PlanPart& inner : part.parts) add(thread, inner);
      });
    }
  }

  ProgramBuilder* builder_;
  std::string name_;
  bool scheduled_;
  std::map<const RowPlan*, RoutineId> rows_;
};

void check_switches_sum(const System& system) {
  const auto sums = [](const NetworkLevel& level) {
    return level.reduces && level.topology == Topology::switched;
  };
  if (std::ranges::any_of(system.network, sums)) return;
  throw InputError(
      fmt::format("mapping.algorithm = in-switch: no switch of {} can sum; that takes a level of "
                  "system.network with `topology: switch` and `reduces: true`",
                  system.name));
}

}  // namespace

void Collectives::run(Thread& thread, Collective kind, Bytes bytes, CopyAxis group, CopyAxis others,
                      Count copies_a_token) {
  if (group.count == 1) return;
  if (builder_->mapping().settings.algorithm == Algorithm::in_switch) check_switches_sum(builder_->system());
  const auto [routine, is_new] = lowered_.try_emplace(
      {kind, bytes, group.count, group.stride, others.count, others.stride, copies_a_token});
  if (is_new) {
    routine->second =
        PlanLowering(*builder_, fmt::format("{} of {}", name_of(kind), to_text(bytes)), scheduled_)
            .run(plan_collective(*builder_, {kind, bytes, group, others, copies_a_token, scheduled_}));
  }
  thread.call(routine->second);
}

}  // namespace dfsim
