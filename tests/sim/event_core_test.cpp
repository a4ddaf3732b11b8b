#include <gtest/gtest.h>

#include <random>
#include <utility>

#include "base/errors.h"
#include "mapping/program/analysis.h"
#include "mapping/program/route.h"
#include "sim/metrics.h"
#include "sim/simulate.h"
#include "tests/support/messages.h"

namespace dfsim::test {
namespace {

constexpr Ticks ns = 1000;
constexpr Ticks us = 1000 * ns;
constexpr Ticks ms = 1000 * us;

/// A program of one routine, made by hand.
struct Bench {
  Program program;
  Routine routine{.name = "bench"};

  Bench() { routine.threads.reserve(64); }  // References to threads stay valid.
  Thread& thread(const std::string& name = "thread") { return routine.threads.emplace_back(Thread{name}); }
  ResourceId link(Sharing sharing, double bandwidth) {
    return program.add(Resource{.name = "link",
                                .cause = Cause::network,
                                .sharing = sharing,
                                .bandwidth = Bandwidth(bandwidth),
                                .peak = Bandwidth(bandwidth)});
  }
  TransferId message(Count bytes, const std::vector<ResourceId>& links, double latency = 0,
                     QueueId queue = none) {
    Route route(program, "message", Bytes(bytes));
    for (const ResourceId link : links) route.cross({.resource = link}, Seconds(latency));
    return program.add(route.deliver(queue).done());
  }
  /// On PEs of its own.
  TaskId task(Ticks time, Count pes = 1, RoutineId section = none) {
    const ResourceId unit =
        program.add(Resource{.name = "unit", .region = {0, 0, pes, 1}, .section = section});
    return program.add(
        Task{.name = "task", .resource = unit, .time = TimeByCause::of(Cause::compute, time), .pes = pes});
  }
  /// Stage after stage, with queues of `capacity` between them.
  void pipeline(const std::vector<TaskId>& stages, Count micro_batches, Count capacity = unbounded) {
    for (std::size_t stage = 1; stage < stages.size(); ++stage)
      routine.add_queue({"micro_batches", capacity});
    for (int stage = 0; stage < std::ssize(stages); ++stage) {
      Thread& own = thread();
      own.repeat(micro_batches, [&] {
        if (stage > 0) own.receive(stage - 1);
        own.work(stages[stage]);
        if (stage + 1 < std::ssize(stages)) own.signal(stage);
      });
    }
  }
  Outcome run(const SimulationOptions& options = {}) {
    program.main = program.add(routine);
    check_well_formed(program);
    return simulate(program, options);
  }
  Ticks time(const SimulationOptions& options = {}) { return run(options).time.total(); }
};

/// Exclusive links are the tick model's, and fair ones SimGrid's. Each is the other's cross-check.
class EitherLink : public testing::TestWithParam<Sharing> {};
INSTANTIATE_TEST_SUITE_P(Links, EitherLink, testing::Values(Sharing::exclusive, Sharing::fair),
                         [](const auto& kind) { return kind.param == Sharing::fair ? "flows" : "packets"; });

TEST_P(EitherLink, ThirtyTwoBytesOverFourteenHopsTake15Nanoseconds) {
  Bench bench;
  std::vector<ResourceId> links(14);
  for (ResourceId& link : links) link = bench.link(GetParam(), 32e9);
  bench.thread().send(bench.message(32, links, 1e-9), Until::delivered);
  EXPECT_EQ(bench.time(), 15 * ns);
}

TEST_P(EitherLink, FiveGibibytesAtOneGigabyteASecond) {
  Bench bench;
  bench.thread().send(bench.message(Count{5} << 30, {bench.link(GetParam(), 1e9)}), Until::delivered);
  EXPECT_EQ(bench.time(), 5'368'709'120 * ns);
}

TEST_P(EitherLink, ZeroBytesTakeTheLatencyAlone) {
  Bench bench;
  bench.thread().send(bench.message(0, {bench.link(GetParam(), 1e9)}, 7e-9), Until::delivered);
  EXPECT_EQ(bench.time(), 7 * ns);
}

TEST_P(EitherLink, LinkNamedTwiceIsChargedTwice) {
  Bench bench;
  const ResourceId link = bench.link(GetParam(), 1e9);
  bench.thread().send(bench.message(1000, {link, link}), Until::delivered);
  EXPECT_EQ(bench.time(), 2 * us);
}

TEST_P(EitherLink, SharedLinkCarriesTheSumOfItsMessages) {
  Bench bench;
  const ResourceId link = bench.link(GetParam(), 1e9);
  for (const Count bytes : {1000, 2000, 4000})
    bench.thread().send(bench.message(bytes, {link}, 5e-9), Until::posted);
  const Outcome outcome = bench.run();
  EXPECT_EQ(outcome.time.total(), 7 * us + 5 * ns);
  EXPECT_EQ(outcome.loads.at(0).load.bytes, 7000);
  EXPECT_EQ(outcome.totals.transfers, 3);
}

TEST_P(EitherLink, TasksAndMessagesStartEachOtherWithoutDrift) {
  for (const bool fold : {false, true}) {
    Bench bench;
    const TaskId task = bench.task(3 * ns);
    const TransferId message = bench.message(64, {bench.link(GetParam(), 32e9)}, 1e-9);
    Thread& thread = bench.thread();
    thread.repeat(10'000, [&] {
      thread.work(task);
      thread.send(message, Until::delivered);
    });
    EXPECT_EQ(bench.time({.fold = fold}), 10'000 * (3 + 2 + 1) * ns);
  }
}

TEST_P(EitherLink, LongRunsEndOnTimeOneAfterAnotherInOneProcess) {
  std::mt19937_64 random(1);
  for (int run = 0; run < 1000; ++run) {
    Bench bench;
    const ResourceId link = bench.link(GetParam(), 1e9);
    Thread& thread = bench.thread();
    Ticks expected = 0;
    while (expected < 40'000 * ms) {
      const auto ticks = static_cast<Ticks>(random() % (5000 * ms));
      const auto bytes = static_cast<Count>(random() % 5'000'000'000);
      thread.work(bench.task(ticks));
      thread.send(bench.message(bytes, {link}), Until::delivered);
      expected += ticks + bytes * ns;
    }
    // A message may be rounded up by a tick.
    ASSERT_NEAR(bench.time(), expected, thread.steps.size()) << "run " << run;
  }
}

TEST(Flows, SharesAreEqualWhateverTheLatencies) {
  Bench bench;
  const ResourceId link = bench.link(Sharing::fair, 1e9);
  for (const double latency : {1e-9, 100e-9})
    bench.thread().send(bench.message(1000, {link}, latency), Until::delivered);
  const Outcome outcome = bench.run({.record = true});
  std::vector<Ticks> ends;
  for (const Span& span : outcome.timeline.transfers) ends.push_back(span.end);
  EXPECT_EQ(ends, (std::vector{2001 * ns, 2100 * ns}));
}

TEST(Flows, FlowThatIsHeldUpElsewhereLeavesItsShareToOthers) {
  Bench bench;
  const ResourceId wide = bench.link(Sharing::fair, 4e9);
  bench.thread().send(bench.message(1000, {wide, bench.link(Sharing::fair, 1e9)}), Until::delivered);
  bench.thread().send(bench.message(3000, {wide}), Until::delivered);
  EXPECT_EQ(bench.time(), 1 * us);
}

TEST(Tasks, StreamsOverlapCompute) {
  // 10^9 and 10^11 FLOPs at 1 TFLOP/s, on 10^9 B at 100 GB/s.
  for (const auto& [compute, expected] : {std::pair{1 * ms, 10 * ms}, {100 * ms, 100 * ms}}) {
    Bench bench;
    const TaskId task = bench.task(compute);
    bench.program.tasks[task].streams = {bench.message(1'000'000'000, {bench.link(Sharing::fair, 100e9)})};
    bench.thread().work(task);
    EXPECT_EQ(bench.time(), expected);
  }
}

TEST(Tasks, ChainOfAThousandOperationsOfTenCycles) {
  Bench bench;
  Thread& thread = bench.thread();
  for (int op = 0; op < 1000; ++op) thread.work(bench.task(to_ticks(Seconds(10 / 1e9))));
  EXPECT_EQ(bench.time(), 10 * us);
}

TEST(Tasks, TwoThreadsTakeTurnsOnOneUnit) {
  Bench bench;
  const TaskId task = bench.task(5 * ns);
  bench.thread().work(task);
  bench.thread().work(task);
  EXPECT_EQ(bench.time(), 10 * ns);
}

TEST(Pipelines, EqualStagesFillAndDrain) {
  for (const bool fold : {false, true}) {
    Bench bench;
    bench.pipeline({bench.task(us), bench.task(us), bench.task(us), bench.task(us)}, 100);
    EXPECT_EQ(bench.time({.fold = fold}), (100 + 4 - 1) * us);
  }
}

TEST(Pipelines, FullQueueHoldsUpItsProducer) {
  Bench bench;
  const TaskId fast = bench.task(us);
  bench.pipeline({fast, bench.task(10 * us)}, 5, 1);
  Ticks last_start = 0;
  const Outcome outcome = bench.run({.fold = false, .record = true});
  for (const Span& span : outcome.timeline.tasks) last_start = span.id == fast ? span.start : last_start;
  // The fifth micro-batch begins once the fourth is queued, which is when the consumer takes the third.
  EXPECT_EQ(last_start, (1 + 2 * 10) * us);
}

TEST(FastForward, ABillionMicroBatchesCostFewEvents) {
  Bench bench;
  bench.pipeline({bench.task(2 * ns), bench.task(7 * ns), bench.task(3 * ns)}, 1'000'000'000, 2);
  const Outcome outcome = bench.run();
  EXPECT_EQ(outcome.time.total(), (2 + Ticks{7} * 1'000'000'000 + 3) * ns);
  EXPECT_LT(outcome.events, 1000);
}

TEST(FastForward, LongTimelineKeepsItsOrderAndItsRepeats) {
  // The rows of one period are more than a spill buffer holds in memory.
  constexpr Count inner = 50'000;
  Bench bench;
  const TaskId task = bench.task(ns);
  Thread& thread = bench.thread();
  thread.repeat(100, [&] {
    for (Count step = 0; step < inner; ++step) thread.work(task);
  });
  const Outcome outcome = bench.run({.record = true});
  EXPECT_LT(outcome.timeline.tasks.size(), 5 * inner);
  double simulated = 0;
  Ticks last_end = 0;
  for (const Span& span : outcome.timeline.tasks) {
    simulated += span.repeats;
    ASSERT_GE(span.start, std::exchange(last_end, span.end));
  }
  EXPECT_EQ(simulated, 100 * inner);
  EXPECT_EQ(last_end, 100 * inner * ns);
}

TEST(Limits, UnfoldedRunPastTheLimitIsRefusedAtItsStart) {
  Bench bench;
  bench.pipeline({bench.task(ns), bench.task(ns)}, 3'000'000'000);
  Count simulated = 0;
  const SimulationOptions options{.fold = false, .progress = [&](Count events, auto) { simulated = events; }};
  EXPECT_TRUE(mentions(message_of<InputError>([&] { bench.run(options); }),
                       {"6e+09 events", "2,000,000,000", "engine.fold"}));
  EXPECT_EQ(simulated, 0);
}

TEST(Limits, TooManyCopiesAtOnceAreRefused) {
  Bench bench;
  bench.thread().work(bench.task(ns));
  bench.routine.axes = {{3'000'000, 1}};
  EXPECT_EQ(bench.time(), ns);
  EXPECT_TRUE(
      mentions(message_of<InputError>([&] { bench.run({.fold = false}); }), {"3,000,000", "threads"}));
}

TEST(Progress, ShareOfAnUnfoldedRunRisesTowardsOne) {
  Bench bench;
  bench.pipeline({bench.task(ns)}, 1'000'000);
  std::vector<double> shares;
  bench.run({.fold = false, .progress = [&](Count events, std::optional<double> share) {
               EXPECT_NEAR(share.value_or(-1), real(events) / 1e6, 1e-5);
               shares.push_back(share.value_or(-1));
             }});
  ASSERT_GE(shares.size(), 4);
  EXPECT_GT(shares.back(), 0.8);
}

TEST(Failures, ReceiveThatNothingSendsIsNamed) {
  Bench bench;
  bench.thread("consumer").receive(bench.routine.add_queue({"lost tensor"}));
  EXPECT_TRUE(mentions(message_of<RunError>([&] { bench.run(); }), {"stalled", "consumer", "lost tensor"}));
}

TEST(Failures, StaticScheduleThatWaitsForAUnitIsAnError) {
  Bench bench;
  bench.routine.scheduled = true;
  const TaskId task = bench.task(5 * ns);
  bench.thread("first").work(task);
  Thread& second = bench.thread("second");
  second.idle(4 * ns);
  second.work(task);
  EXPECT_TRUE(mentions(message_of<RunError>([&] { bench.run(); }), {"static schedule", "'second' waits"}));

  second.steps[0].amount = 5 * ns;
  EXPECT_EQ(bench.time(), 10 * ns);
}

TEST(Failures, StaticScheduleThatWaitsForALinkOrAnInputIsAnError) {
  Bench on_link;
  on_link.routine.scheduled = true;
  const TransferId message = on_link.message(1000, {on_link.link(Sharing::exclusive, 1e9)});
  on_link.thread().send(message, Until::posted);
  on_link.thread().send(message, Until::posted);
  EXPECT_TRUE(mentions(message_of<RunError>([&] { on_link.run(); }), {"static schedule", "link"}));

  Bench on_input;
  on_input.routine.scheduled = true;
  on_input.pipeline({on_input.task(ns), on_input.task(ns)}, 1);
  EXPECT_TRUE(mentions(message_of<RunError>([&] { on_input.run(); }), {"static schedule", "waits"}));
}

TEST(Failures, EngineServesTheNextRunAfterOneFailsWithAFlowLive) {
  Bench failing;
  failing.routine.scheduled = true;
  failing.thread().send(failing.message(1'000'000, {failing.link(Sharing::fair, 1e9)}), Until::posted);
  failing.pipeline({failing.task(ns), failing.task(ns)}, 1);
  EXPECT_THROW(failing.run(), RunError);

  Bench next;
  next.thread().send(next.message(1000, {next.link(Sharing::fair, 2e9)}), Until::delivered);
  EXPECT_EQ(next.time(), 500 * ns);
}

System hundred_pes() {
  return {.pe = {.grid = {100, 1}}};
}

TEST(DaBench, LoadBalanceIsWeightedByResources) {
  Bench bench;
  bench.pipeline({bench.task(4 * us, 10), bench.task(2 * us, 30)}, 1);
  const Metrics metrics = measure(bench.program, bench.run(), hundred_pes());
  EXPECT_DOUBLE_EQ(metrics.compute_allocation / metrics.time_s, (10 + 30) / 100.0);
  EXPECT_DOUBLE_EQ(metrics.load_balance / metrics.time_s, (10 * 1.0 + 30 * 0.5) / 40);
}

TEST(DaBench, SectionsAreWeightedByTheirTime) {
  Bench bench;
  bench.thread().work(bench.task(3 * us, 20, 0));
  const RoutineId first = bench.program.add(std::exchange(bench.routine, {}));
  bench.thread().work(bench.task(us, 40, 1));
  bench.thread().work(bench.task(us / 2, 40, 1));
  const RoutineId second = bench.program.add(std::exchange(bench.routine, {}));
  Thread& thread = bench.thread();
  thread.call(first);
  thread.call(second);
  const Metrics metrics = measure(bench.program, bench.run(), hundred_pes());
  EXPECT_DOUBLE_EQ(metrics.compute_allocation / metrics.time_s, (3 * 0.2 + 1 * 0.8) / 4);
  EXPECT_DOUBLE_EQ(metrics.load_balance / metrics.time_s, (3 * 1.0 + 1 * 0.75) / 4);
}

}  // namespace
}  // namespace dfsim::test
