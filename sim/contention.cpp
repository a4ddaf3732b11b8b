#include "sim/contention.h"

#include <algorithm>
#include <map>

namespace dfsim {
namespace {

using Kind = Step::Kind;

bool is_call(const Step& step) {
  return step.kind == Kind::call;
}

/// A thread's steps that use resources, with duplicates left out.
std::vector<const Step*> distinct_steps(const Thread& thread) {
  const auto identity = [](const Step* step) {
    return std::tuple(step->kind, step->id, step->amount, step->until);
  };
  std::vector<const Step*> steps;
  for (const Step& step : thread.steps) {
    if (step.kind == Kind::work || step.kind == Kind::send || is_call(step)) steps.push_back(&step);
  }
  std::ranges::sort(steps, {}, identity);
  const auto are_same = [&](const Step* a, const Step* b) { return identity(a) == identity(b); };
  steps.erase(std::unique(steps.begin(), steps.end(), are_same), steps.end());
  return steps;
}

}  // namespace

Contention::Contention(const Program& program) : program_(&program), uses_(program.routines.size()) {
  for (const Routine& routine : program.routines) analyse(routine);
}

void Contention::add_uses(const Thread& thread, const Step& step, std::vector<Use>& uses) const {
  const auto add_route = [&](TransferId transfer) {
    for (const Hop& hop : program_->transfers[transfer].hops) {
      if (hop.resource != none) uses.push_back({hop.resource, hop.port, thread.chip + hop.chip});
    }
  };
  if (step.kind == Kind::send) add_route(step.id);
  if (step.kind == Kind::work) {
    uses.push_back({program_->tasks[step.id].resource, 0, thread.chip});
    for (const TransferId stream : program_->tasks[step.id].streams) add_route(stream);
  }
  if (is_call(step)) {
    for (const Use& use : uses_[step.id])
      uses.push_back({use.resource, use.port, use.chip + thread.chip + step.amount});
  }
}

void Contention::analyse(const Routine& routine) {
  // A message that its sender does not wait for is on its way while the thread goes on, like another thread.
  std::vector<std::pair<Use, const Thread*>> users;
  std::vector<Use> uses;
  for (const Thread& thread : routine.threads) {
    for (const Step* step : distinct_steps(thread)) {
      uses.clear();
      add_uses(thread, *step, uses);
      const bool detached = step->kind == Kind::send && step->until == Until::posted && !routine.scheduled;
      for (const Use& use : uses) users.emplace_back(use, detached ? nullptr : &thread);
    }
  }
  std::ranges::sort(users);
  users.erase(std::unique(users.begin(), users.end()), users.end());

  std::vector<Use>& all = uses_[&routine - program_->routines.data()];
  std::vector<Use> shared;
  for (const auto& [use, user] : users) (!all.empty() && all.back() == use ? shared : all).push_back(use);
  if (shared.empty()) return;
  for (const Thread& thread : routine.threads) {
    for (const Step& step : thread.steps) {
      if (!is_call(step)) continue;
      uses.clear();
      add_uses(thread, step, uses);
      if (std::ranges::any_of(uses,
                              [&](const Use& use) { return std::ranges::binary_search(shared, use); })) {
        contested_.insert(&step);
      }
    }
  }
}

}  // namespace dfsim
