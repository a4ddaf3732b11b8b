#include "mapping/lowering/schedule.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/errors.h"
#include "mapping/passes/one_f_one_b.h"
#include "mapping/program/analysis.h"

namespace dfsim {
namespace {

/// A thread for each chip of the pipeline, and the moves that schedules are made of.
class Pipeline {
 public:
  Pipeline(ProgramBuilder& builder, const std::vector<StageCode>& code, Count micro_batches, Count rounds)
      : builder_(builder),
        mapping_(builder.mapping()),
        code_(code),
        stages_(std::ssize(code)),
        micro_batches_(micro_batches),
        rounds_(rounds) {
    const CopyAxis coupled = mapping_.coupled_axis();
    routine_ = {.name = "pipeline",
                .axes = {{mapping_.data_axis().count / coupled.count, coupled.stride * coupled.count}}};
    for (Count slot = 0; slot < mapping_.settings.pp; ++slot)
      routine_.threads.push_back({fmt::format("stage {}", slot), mapping_.chip_of(slot)});
    for (Count stage = 0; stage < stages_; ++stage) {
      inputs_.push_back(routine_.add_queue(
          {fmt::format("input of stage {}", stage), unbounded, stage == 0 ? micro_batches : 0}));
      gradients_.push_back(routine_.add_queue({fmt::format("gradient of stage {}", stage)}));
    }
    for (Count stage = 0; stage + 1 < stages_; ++stage) {
      onward_.push_back(send_between("activations", code[stage].sent, stage, stage + 1, inputs_[stage + 1]));
      if (mapping_.workload().trains())
        back_.push_back(send_between("gradients", code[stage].sent, stage + 1, stage, gradients_[stage]));
    }
  }

  /// A decoded token returns to the first stage before its sequence can go on.
  void circulate() {
    onward_.push_back(send_between("tokens", code_.back().sent, stages_ - 1, 0, inputs_[0]));
  }

  /// Stages of constant length end at the same times however far they may run ahead of the slowest. Held to
  /// what hides the link, they fall into its period, so the run can fast-forward.
  void bound_queues() {
    const std::vector<Ticks> lengths = lengths_without_waits(builder_.program());
    Ticks pace = 1;
    for (const StageCode& stage : code_) pace = std::max(pace, lengths[stage.forward]);
    for (Count stage = 0; stage + 1 < stages_; ++stage) {
      const Transfer& sent = builder_.program().transfers[onward_[stage]];
      routine_.queues[inputs_[stage + 1]].capacity =
          2 + ceil_div(uncontended_time(sent), std::max(pace, sent.hops[0].duration));
    }
  }

  void forward_only() {
    bound_queues();
    for (Count stage = 0; stage < stages_; ++stage) {
      Thread& thread = thread_of(stage);
      thread.repeat(rounds_, [&] {
        thread.repeat(micro_batches_, [&] { forward(stage); });
        if (stage + 1 == stages_) thread.mark();
      });
    }
  }

  /// Micro-batches enter at the pace of the slowest stage, and each stage starts the moment that its input is
  /// due.
  void forward_on_schedule() {
    const std::vector<Ticks> lengths = lengths_without_waits(builder_.program());
    std::vector<Ticks> busy;
    std::vector<Ticks> starts{0};
    for (Count stage = 0; stage < stages_; ++stage) {
      const Transfer* sent =
          stage < std::ssize(onward_) ? &builder_.program().transfers[onward_[stage]] : nullptr;
      busy.push_back(lengths[code_[stage].forward] + (sent == nullptr ? 0 : sent->hops[0].duration));
      starts.push_back(on_cycle(starts.back() + lengths[code_[stage].forward] +
                                (sent == nullptr ? 0 : uncontended_time(*sent))));
      if (starts.back() > max_ticks) reject_too_long();
    }
    const Ticks interval = on_cycle(*std::ranges::max_element(busy));
    if (Wide{interval} * micro_batches_ > max_ticks) reject_too_long();
    const Ticks round = std::max(starts.back(), interval * micro_batches_);
    routine_.scheduled = true;
    for (Count stage = 0; stage < stages_; ++stage) {
      Thread& thread = thread_of(stage);
      for (Count turn = 0; turn < rounds_; ++turn) {
        thread.idle(turn == 0 ? starts[stage] : round - interval * (micro_batches_ - 1) - busy[stage]);
        thread.repeat(micro_batches_ - 1, [&] {
          forward(stage);
          thread.idle(interval - busy[stage]);
        });
        forward(stage);
        if (stage + 1 == stages_) thread.mark();
      }
    }
  }

  void one_forward_one_backward() {
    for (Count slot = 0; slot < mapping_.settings.pp; ++slot) {
      Thread& thread = routine_.threads[slot];
      const OneFOneBOrder order(mapping_, slot);
      const Count passes = order.passes();
      const Count period = order.period();
      const Count warm_up = order.warm_up();
      // In turn t the chip runs forward pass t and backward pass t - warm_up, where there are such. Between
      // these turns, what it does repeats with the period.
      std::set<Count> changes{0, warm_up, passes, passes + warm_up};
      if (mapping_.overlaps_update())
        changes.insert({std::min(period, passes), std::max(passes - period, Count{0}) + warm_up});
      const auto take = [&](Count turn) {
        if (turn < passes) forward(order.forward_stage(turn), turn < period);
        if (turn >= warm_up)
          backward(order.backward_stage(turn - warm_up), turn - warm_up >= passes - period);
      };
      for (auto from = changes.begin(), to = std::next(from); to != changes.end(); from = to++) {
        const Count periods = (*to - *from) / period;
        thread.repeat(periods, [&] {
          for (Count turn = *from; turn < *from + period; ++turn) take(turn);
        });
        for (Count turn = *from + periods * period; turn < *to; ++turn) take(turn);
      }
    }
  }

  /// All chips move in slots that end in a barrier, and each stage takes a micro-batch every second slot.
  /// Grouped, all stages run forward in one slot and backward in the next; interleaved, neighbours are out of
  /// step.
  void lockstep(Schedule schedule) {
    const Count spacing = schedule == Schedule::grouped ? 2 : 1;
    const auto first_forward = [&](Count stage) { return spacing * stage; };
    const auto first_backward = [&](Count stage) { return spacing * (2 * stages_ - 2 - stage) + 1; };
    const Count pairs = first_backward(0) / 2 + micro_batches_;
    const auto is_due = [&](Count first, Count slot) {
      return slot >= first && (slot - first) % 2 == 0 && (slot - first) / 2 < micro_batches_;
    };

    const Count chips = mapping_.settings.pp;
    const QueueId arrived = routine_.add_queue({"barrier"});
    std::vector<QueueId> released;
    for (Count chip = 0; chip < chips; ++chip) {
      released.push_back(routine_.add_queue({"barrier release"}));
      std::set<Count> changes{0, pairs};
      for (Count stage = chip; stage < stages_; stage += chips) {
        for (const Count first : {first_forward(stage), first_backward(stage)})
          changes.insert({std::min(first / 2, pairs), std::min(first / 2 + micro_batches_, pairs)});
      }
      Thread& thread = routine_.threads[chip];
      for (auto pair = changes.begin(); *pair < pairs; ++pair) {
        thread.repeat(*std::next(pair) - *pair, [&] {
          for (const Count slot : {2 * *pair, 2 * *pair + 1}) {
            for (Count stage = chip; stage < stages_; stage += chips) {
              if (is_due(first_forward(stage), slot)) forward(stage);
              if (is_due(first_backward(stage), slot)) backward(stage);
            }
            thread.signal(arrived);
            thread.receive(released.back());
          }
        });
      }
    }
    Thread barrier{"barrier"};
    barrier.repeat(2 * pairs, [&] {
      for (Count chip = 0; chip < chips; ++chip) barrier.receive(arrived);
      for (const QueueId queue : released) barrier.signal(queue);
    });
    routine_.threads.push_back(std::move(barrier));
  }

  /// A single micro-batch's way through all stages and back.
  void single_micro_batch() {
    for (Count stage = 0; stage < stages_; ++stage) forward(stage);
    for (Count stage = stages_; mapping_.workload().trains() && stage-- > 0;) backward(stage);
  }

  RoutineId finish() { return builder_.add(std::move(routine_)); }

 private:
  Thread& thread_of(Count stage) { return routine_.threads[mapping_.stages[stage].slot]; }

  Ticks on_cycle(Ticks time) const { return on_next_cycle(time, mapping_.system().clock); }

  bool sends_beside() const { return mapping_.workload().trains() && mapping_.system().software.overlap.pp; }

  TransferId send_between(const char* what, Bytes bytes, Count from, Count to, QueueId queue) {
    Transfer transfer = builder_.stage_route(what, bytes, thread_of(from).chip, thread_of(to).chip)
                            .deliver(queue)
                            .done(mapping_.settings.tp * mapping_.coupled_axis().count);
    if (Hop& hop = transfer.hops.front(); sends_beside() && hop.resource != none) {
      // These messages queue among themselves. If they met the collectives too, no stage's run could be
      // memoised.
      Resource own = builder_.program().resources[hop.resource];
      own.name += " between stages";
      own.sharing = Sharing::exclusive;
      hop.resource = builder_.resource(own);
    }
    return builder_.add(std::move(transfer));
  }

  void forward(Count stage, bool is_first = false) {
    Thread& thread = thread_of(stage);
    if (stage > 0 || rounds_ > 1) thread.receive(inputs_[stage]);
    thread.hold(mapping_.settings.activations_in, mapping_.stages[stage].stash);
    thread.call(is_first ? code_[stage].first_forward : code_[stage].forward);
    if (stage < std::ssize(onward_))
      thread.send(onward_[stage], sends_beside() ? Until::posted : Until::left);
  }

  void backward(Count stage, bool is_last = false) {
    Thread& thread = thread_of(stage);
    if (stage + 1 < stages_) thread.receive(gradients_[stage]);
    thread.call(is_last ? code_[stage].last_backward : code_[stage].backward);
    thread.hold(mapping_.settings.activations_in, Bytes() - mapping_.stages[stage].stash);
    if (stage > 0) thread.send(back_[stage - 1], sends_beside() ? Until::posted : Until::left);
  }

  ProgramBuilder& builder_;
  const Mapping& mapping_;
  const std::vector<StageCode>& code_;
  Count stages_;
  Count micro_batches_;
  Count rounds_;
  Routine routine_;
  std::vector<QueueId> inputs_;
  std::vector<QueueId> gradients_;
  std::vector<TransferId> onward_;
  std::vector<TransferId> back_;
};

void order_training(Pipeline& pipeline, const Mapping& mapping) {
  const Settings& settings = mapping.settings;
  if (settings.pp == 1 && settings.virtual_stages == 1) return pipeline.one_forward_one_backward();
  if (settings.schedule != Schedule::one_f_one_b) return pipeline.lockstep(settings.schedule);
  pipeline.one_forward_one_backward();
}

}  // namespace

StepRoutines schedule_pipeline(ProgramBuilder& builder, const std::vector<StageCode>& code, bool scheduled) {
  const Mapping& mapping = builder.mapping();
  const bool circulates = mapping.workload().decodes() && code.size() > 1;
  // The second round of several circulating micro-batches is in the steady state.
  StepRoutines step{.rounds = circulates && mapping.micro_batches() > 1 ? 2 : 1};
  Pipeline pipeline(builder, code, mapping.micro_batches(), step.rounds);
  if (circulates) pipeline.circulate();
  if (mapping.workload().trains()) {
    order_training(pipeline, mapping);
    Routine updates{.name = "weight update"};
    for (Count slot = 0; slot < mapping.settings.pp; ++slot)
      updates.threads.push_back({"weight update", mapping.chip_of(slot)});
    for (std::size_t stage = 0; stage < code.size(); ++stage)
      updates.threads[mapping.stages[stage].slot].call(code[stage].update);
    step.update = builder.add(std::move(updates));
  } else if (scheduled) {
    pipeline.forward_on_schedule();
  } else {
    pipeline.forward_only();
  }
  Pipeline path(builder, code, 1, 1);
  path.single_micro_batch();
  step.path = path.finish();
  step.body = pipeline.finish();
  return step;
}

StepRoutines launch_kernels(ProgramBuilder& builder, const KernelRules& rules) {
  return schedule_pipeline(builder, StageLowering(builder, kernel_by_kernel(builder, rules), {}).run());
}

}  // namespace dfsim
