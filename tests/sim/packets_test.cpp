#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

#include "base/errors.h"
#include "mapping/lowering/noc_routes.h"
#include "sim/simulate.h"
#include "tests/support/messages.h"
#include "tests/support/scenario.h"

namespace dfsim::test {
namespace {

/// Links of 32 B and hops of one cycle, at 1 GHz.
const std::string traffic = "system=generic workload.kind=traffic ";

double mean_nanoseconds(const std::string& arguments) {
  const Metrics metrics = run_line(arguments).metrics;
  return metrics.transfer_time_s / metrics.transfers * 1e9;
}

/// A program made by hand over the NoC of `generic`, whose threads all start together.
struct OnNoc {
  explicit OnNoc(const std::string& changes)
      : scenario(scenario_of(traffic + changes)),
        mapping{.job = &scenario.job},
        builder(mapping),
        routes(builder) {}

  Fabric::Node node(Count x, Count y) const { return routes.fabric().node({x, y}); }
  Thread& thread() { return routine.threads.emplace_back(Thread{"thread"}); }
  /// Tasks with times of the test's own, which no builder makes.
  TaskId add_task(Ticks time) {
    tasks.push_back({.resource = builder.add(Resource{}), .time = TimeByCause::of(Cause::memory, time)});
    return static_cast<TaskId>(tasks.size()) - 1;
  }
  Outcome play() {
    const RoutineId main = builder.add(routine);
    program = std::move(builder).finish({main});
    program.tasks = tasks;
    program.resources[routes.links()].sharing = sharing;
    return simulate(program);
  }
  double nanoseconds() { return real(play().time.total()) / 1000; }

  Scenario scenario;
  Mapping mapping;
  ProgramBuilder builder;
  NocRoutes routes;
  Routine routine;
  std::vector<Task> tasks;
  Sharing sharing = Sharing::exclusive;
  Program program;
};

double crossing(const std::string& changes, Point from, Point to, int network = 0) {
  OnNoc noc(changes);
  noc.thread().send(noc.routes.send({"message", Bytes(320), 1, network}, noc.node(from.x, from.y),
                                    {{noc.node(to.x, to.y)}}),
                    Until::delivered);
  return noc.nanoseconds();
}

TEST(Routes, MessageCutsThroughOnTheShortestWayOfEachTopology) {
  // Ten cycles of bytes, and one for each hop.
  EXPECT_EQ(crossing("", {1, 2}, {14, 5}), 10 + 13 + 3);
  EXPECT_EQ(crossing("system.noc.topology=torus", {1, 2}, {14, 5}), 10 + 3 + 3);
  EXPECT_EQ(crossing("system.noc.topology=crossbar", {1, 2}, {14, 5}), 10 + 1);
  EXPECT_EQ(crossing("system.noc.topology=dual-torus", {1, 2}, {14, 5}, 0), 10 + 13 + 3);
  EXPECT_EQ(crossing("system.noc.topology=dual-torus", {1, 2}, {14, 5}, 1), 10 + 3 + 13);
  EXPECT_EQ(crossing("system.noc.topology=dual-torus", {1, 2}, {0, 2}, 0), 10 + 15);
}

TEST(Routes, DeadLinkCostsHopsOnlyWhereNoWayIsAsShort) {
  const std::string dead = "system.faults.dead_links=[3x2-4x2]";
  EXPECT_EQ(crossing(dead, {1, 2}, {9, 2}), 10 + 8 + 2);
  EXPECT_EQ(crossing(dead, {9, 2}, {1, 2}), 10 + 8 + 2);
  EXPECT_EQ(crossing(dead, {1, 2}, {9, 3}), 10 + 8 + 1);
}

TEST(Routes, RouterThatOneNocCannotLeaveUsesTheOther) {
  EXPECT_EQ(
      crossing("system.noc.topology=dual-torus system.faults.dead_links=[1x1-2x1,1x1-1x2]", {1, 1}, {0, 0}),
      10 + 2);
}

/// By relaxing every link until nothing changes.
std::vector<int> distances_from(const Fabric& fabric, const Faults& faults, Fabric::Node start) {
  std::vector<int> distances(fabric.grid().size(), 1000);
  distances[start] = 0;
  for (std::vector<int> before; before != distances;) {
    before = distances;
    for (Fabric::Node a = 0; a < std::ssize(distances); ++a) {
      for (Fabric::Node b = 0; b < std::ssize(distances); ++b) {
        const Point from = fabric.place(a);
        const Point to = fabric.place(b);
        if (std::abs(from.x - to.x) + std::abs(from.y - to.y) == 1 && !faults.is_dead(from, to))
          distances[b] = std::min(distances[b], distances[a] + 1);
      }
    }
  }
  return distances;
}

TEST(Routes, DetoursAreShortestAndCrossNoDeadLink) {
  const System system =
      scenario_of(traffic + "system.pe.grid=9x7 system.faults.dead_link_share=0.15").job.system;
  ASSERT_GT(system.faults.dead_links.size(), 10);
  const Fabric fabric(system);
  for (Fabric::Node from = 0; from < 63; from += 5) {
    const std::vector<int> distances = distances_from(fabric, system.faults, from);
    for (Fabric::Node to = 0; to < 63; ++to) {
      if (distances[to] == 1000) continue;
      const std::vector<Fabric::Port> route = fabric.route(from, to, 0);
      ASSERT_EQ(route.size(), distances[to] + 2);
      for (std::size_t hop = 1; hop + 1 < route.size(); ++hop) {
        ASSERT_EQ(fabric.across(route[hop]), fabric.owner(route[hop + 1]));
        ASSERT_FALSE(system.faults.is_dead(fabric.place(fabric.owner(route[hop])),
                                           fabric.place(fabric.across(route[hop]))));
      }
    }
  }
}

TEST(Routes, MulticastCrossesEachLinkOnce) {
  OnNoc noc("");
  std::vector<NocRoutes::Target> row;
  for (Count x = 1; x < 16; ++x) row.push_back({noc.node(x, 0)});
  noc.thread().send(noc.routes.send({"multicast", Bytes(3200)}, noc.node(0, 0), row), Until::posted);
  const Outcome outcome = noc.play();
  EXPECT_EQ(outcome.time.total(), (100 + 15) * 1000);
  // One way in, 15 links and 15 ways out.
  EXPECT_EQ(outcome.loads.size(), 31);
  for (const PortLoad& port : outcome.loads) EXPECT_EQ(port.load.bytes, 3200);
}

TEST(Routes, MulticastEntersBothNocsWhereOneMissesATarget) {
  // The first NoC reaches 8x5 in one hop. Only the second reaches 5x5, in two.
  OnNoc noc("system.noc.topology=dual-torus system.faults.dead_links=[4x5-5x5,5x4-5x5]");
  const QueueId arrived = noc.routine.add_queue({"arrived"});
  Thread& thread = noc.thread();
  thread.send(noc.routes.send({"multicast", Bytes(320)}, noc.node(7, 5),
                              {{noc.node(8, 5), arrived}, {noc.node(5, 5), arrived}}),
              Until::posted);
  thread.repeat(2, [&] { thread.receive(arrived); });
  EXPECT_EQ(noc.nanoseconds(), 10 + 2);
}

/// Long transfers between seeded places, in packets that each wait for the one before, or as SimGrid's flows.
double long_transfers(int seed, Sharing sharing) {
  OnNoc noc("system.pe.grid=4x4 system.noc.hop_latency=0s");
  noc.sharing = sharing;
  std::mt19937_64 random(seed);
  for (int transfer = 0; transfer < 12; ++transfer) {
    const auto from = static_cast<Fabric::Node>(random() % 16);
    const auto to = static_cast<Fabric::Node>((from + 1 + random() % 15) % 16);
    const Count packets = 200 * (1 + static_cast<Count>(random() % 4));
    const Count each = sharing == Sharing::fair ? packets : 1;
    // Credits let a few packets of a transfer be on their way, as buffers do.
    const QueueId inbox = noc.routine.add_queue({"inbox", 4});
    const TransferId message = noc.routes.send({"packet", Bytes(1024 * each)}, from, {{to, inbox}});
    Thread& sender = noc.thread();
    sender.repeat(packets / each, [&] { sender.send(message, Until::left); });
    Thread& receiver = noc.thread();
    receiver.repeat(packets / each, [&] { receiver.receive(inbox); });
  }
  return noc.nanoseconds();
}

TEST(Packets, AgreeWithFlowsOnLongTransfersThatShareLinks) {
  for (int seed = 0; seed < 10; ++seed) {
    const double flows = long_transfers(seed, Sharing::fair);
    // The longest transfer alone takes 800 x 32 cycles.
    EXPECT_GT(flows, 800 * 32);
    EXPECT_NEAR(long_transfers(seed, Sharing::exclusive) / flows, 1, 0.05) << "seed " << seed;
  }
}

/// A message waits for a busy way out, and its sender has another for the PE before that one.
double behind_a_stalled_message(Count channels) {
  OnNoc noc(fmt::format("system.noc.virtual_channels={}", channels));
  noc.thread().send(noc.routes.send({"first", Bytes(3200)}, noc.node(2, 1), {{noc.node(2, 0)}}),
                    Until::posted);
  Thread& sender = noc.thread();
  sender.send(noc.routes.send({"stalled", Bytes(3200)}, noc.node(0, 0), {{noc.node(2, 0)}}), Until::left);
  sender.send(noc.routes.send({"next", Bytes(6400)}, noc.node(0, 0), {{noc.node(1, 0)}}), Until::posted);
  return noc.nanoseconds();
}

TEST(Packets, StalledMessageHoldsAChannelOfTheLinksBehindIt) {
  // It leaves the NoC from cycle 101 to 201, and two buffers of 8 flits hold its end.
  EXPECT_EQ(behind_a_stalled_message(1), 201 - 2 * 8 + 1 + 200);
  EXPECT_EQ(behind_a_stalled_message(2), 100 + 1 + 200);
  EXPECT_EQ(behind_a_stalled_message(0), 100 + 1 + 200);
}

TEST(Packets, MulticastsReachAllTargetsOnToriAndRoundDeadLinks) {
  for (int seed = 0; seed < 30; ++seed) {
    OnNoc noc(
        fmt::format("system.pe.grid=6x6 system.noc.topology={} system.noc.virtual_channels=1 "
                    "system.noc.buffer=32B system.faults.dead_links=[1x1-2x1,3x3-3x4,4x0-5x0]",
                    std::array{"mesh", "torus", "dual-torus"}.at(seed % 3)));
    std::mt19937_64 random(seed);
    const QueueId arrived = noc.routine.add_queue({"arrived"});
    for (Fabric::Node from = 0; from < 36; ++from) {
      std::vector<NocRoutes::Target> targets(4);
      for (NocRoutes::Target& target : targets) target = {static_cast<Fabric::Node>(random() % 36), arrived};
      const TransferId multicast = noc.routes.send({"multicast", Bytes(640)}, from, targets);
      Thread& sender = noc.thread();
      sender.repeat(5, [&] { sender.send(multicast, Until::left); });
    }
    // The run stalls unless every copy arrives. Each sender needs 100 cycles.
    Thread& receiver = noc.thread();
    receiver.repeat(36 * 4 * 5, [&] { receiver.receive(arrived); });
    EXPECT_GT(noc.nanoseconds(), 100) << "seed " << seed;
  }
}

TEST(Traffic, NeighbourExchangeHasAMessageEachWayOnEachLink) {
  const std::string exchange = traffic + "system.pe.grid=7x5 workload.pattern=neighbor ";
  EXPECT_EQ(run_line(exchange).metrics.transfers, 2 * (6 * 5 + 7 * 4));
  EXPECT_EQ(run_line(exchange + "system.noc.topology=torus").metrics.transfers, 4 * 7 * 5);
  EXPECT_EQ(run_line(exchange + "system.faults.dead_pes=[3x3]").metrics.transfers, 2 * (6 * 5 + 7 * 4) - 8);
}

TEST(Traffic, HotspotIsLimitedByOneWayOut) {
  const Metrics metrics = run_line(traffic + "workload.pattern=hotspot workload.packets=100").metrics;
  EXPECT_NEAR(metrics.time_s, 255 * 100 * 1e-9, 20e-9);
  EXPECT_EQ(metrics.busiest_links.at(0).name, "noc 8x8 out");
  EXPECT_EQ(metrics.busiest_links.at(0).bytes, 255 * 100 * 32);
  EXPECT_GT(metrics.busiest_links.at(0).waited_s, 0);
}

TEST(Traffic, UnlimitedQueuesSaturateAtTheBisection) {
  // 128 PEs send 128 of 255 packets over the 16 links that cross the middle one way.
  const double least = 128.0 * 128 / 255 / 16 * 1000e-9;
  EXPECT_NEAR(time_of(traffic + "workload.packets=1000 system.noc.virtual_channels=0") / least, 1.05, 0.05);
}

TEST(Traffic, SaturatedNetworkHoldsItsSourcesBack) {
  EXPECT_NEAR(mean_nanoseconds(traffic + "system.pe.grid=8x8 workload.packets=8000") /
                  mean_nanoseconds(traffic + "system.pe.grid=8x8 workload.packets=2000"),
              1, 0.1);
}

TEST(Traffic, LightLoadIsNotBlamedOnTheNoc) {
  const Metrics metrics = run_line(traffic + "workload.packets=20 workload.load=0.01").metrics;
  EXPECT_LT(metrics.time_by_cause[index_of(Cause::noc)], 0.01 * metrics.time_s);
}

TEST(Traffic, SeedDecidesThePackets) {
  const std::string some = traffic + "workload.packets=10 workload.seed=";
  EXPECT_EQ(mean_nanoseconds(some + "5"), mean_nanoseconds(some + "5"));
  EXPECT_NE(mean_nanoseconds(some + "5"), mean_nanoseconds(some + "6"));
}

TEST(Traffic, NocThatIsCutInTwoDoesNotFit) {
  EXPECT_TRUE(mentions(run_line(traffic + "system.faults.dead_links=[0x0-1x0,0x0-0x1]").refusal.value_or(""),
                       {"no route", "0x0"}));
}

TEST(Traffic, TooManyRoutersAreRefused) {
  EXPECT_TRUE(mentions(message_of<InputError>(
                           [] { run_line(traffic + "system.pe.grid=4096x4096 workload.pattern=neighbor"); }),
                       {"16,777,216 routers", "2,097,152"}));
}

TEST(Traffic, PatternThatSendsNothingIsRefused) {
  const std::string apart = "system.pe.grid=3x1 system.faults.dead_pes=[1x0] workload.pattern=neighbor";
  EXPECT_TRUE(mentions(message_of<InputError>([&] { run_line(traffic + apart); }), {"takes no time"}));
}

TEST(Traffic, TooManyPacketHopsAreRefused) {
  EXPECT_TRUE(mentions(message_of<InputError>([] { run_line(traffic + "workload.packets=1000000"); }),
                       {"2,000,000,000", "fewer packets"}));
}

/// Every PE reads 32 KiB from a memory of 4 TB/s, through the controller at the nearer end of its row.
double everyone_reads(const std::string& attach) {
  OnNoc noc("system.memory.dram.bandwidth=4096GB/s system.memory.dram.attach=" + attach);
  for (Count y = 0; y < 16; ++y) {
    for (Count x = 0; x < 16; ++x) {
      const TransferId read = noc.routes.read({"read", Bytes(32768)}, 0, 2 * y + x / 8, {noc.node(x, y)});
      noc.thread().send(read, Until::delivered);
    }
  }
  return noc.nanoseconds();
}

TEST(Memory, AtTheEdgeItSaturatesTheNocAndStackedItDoesNot) {
  // 8 MiB take 2,048 ns at the memory's rate, and four times that over 32 links of 32 GB/s.
  EXPECT_EQ(everyone_reads("pe"), 2048);
  EXPECT_NEAR(everyone_reads("edge"), 4 * 2048, 30);
}

TEST(Memory, KernelsMeetTheSameLimitAtTheEdge) {
  const std::string gemv =
      "system=generic system.memory.dram.bandwidth=4096GB/s workload.kind=matmul workload.m=1 "
      "workload.k=8192 workload.n=8192 mapping.place.weights=dram system.memory.dram.attach=";
  constexpr double weights = 2.0 * 8192 * 8192;
  const Metrics edge = run_line(gemv + "edge").metrics;
  EXPECT_NEAR(edge.time_s * 32 * 32e9 / weights, 1, 0.01);
  EXPECT_EQ(edge.busiest_links.at(0).cause, Cause::noc);
  EXPECT_NEAR(time_of(gemv + "pe") * 4096e9 / weights, 1, 0.01);
}

/// y = x W on 16x16 PEs that each hold a block of W. Parts of x are multicast along the rows, and partial
/// sums are added up the columns, piece by piece as they are made.
double gemv_pe_by_pe(const std::string& changes, Count k, Count n) {
  OnNoc noc(changes);
  const Count depth = k / 16;
  constexpr Count piece = 8;  // Sums in fp32, which fill a link for one cycle.
  const Count pieces = n / 16 / piece;
  // A PE reads 256 B of weights a cycle, which is slower than it multiplies them.
  const Ticks piece_time = 1000 * depth * piece * 2 / 256;
  const auto queue = [&](Count x, Count y, int kind) {
    return static_cast<QueueId>(3 * noc.node(x, y) + kind);
  };
  enum { input, own_sums, sums_from_below };
  noc.routine.queues.resize(3 * 256);
  for (Count y = 0; y < 16; ++y) {
    std::vector<NocRoutes::Target> row;
    for (Count x = 0; x < 16; ++x) {
      row.push_back({noc.node(x, y), queue(x, y, input)});
      const TaskId multiply = noc.add_task(piece_time);
      Thread& compute = noc.thread();
      compute.receive(queue(x, y, input));
      compute.repeat(pieces, [&] {
        compute.work(multiply);
        compute.signal(queue(x, y, own_sums));
      });
      Thread& add = noc.thread();
      add.repeat(pieces, [&] {
        add.receive(queue(x, y, own_sums));
        if (y < 15) add.receive(queue(x, y, sums_from_below));
        if (y == 0) return;
        add.send(noc.routes.send({"sums", Bytes(4 * piece)}, noc.node(x, y),
                                 {{noc.node(x, y - 1), queue(x, y - 1, sums_from_below)}}),
                 Until::left);
      });
    }
    noc.thread().send(noc.routes.send({"x", Bytes(2 * depth)}, noc.node(0, y), row), Until::posted);
  }
  return noc.nanoseconds();
}

const std::string on_chip =
    "system=generic workload.kind=matmul mapping.place.weights=sram mapping.place.activations=sram ";

TEST(CostModel, GemvOnARegionAgreesWithItsPlayPeByPe) {
  for (const char* changes : {"", "system.noc.hop_latency=8ns"}) {
    for (const auto& [k, n] : {std::pair(4096, 4096), std::pair(8192, 8192), std::pair(4096, 14336)}) {
      const double region =
          time_of(fmt::format("{} {} workload.m=1 workload.k={} workload.n={}", on_chip, changes, k, n));
      EXPECT_NEAR(region * 1e9 / gemv_pe_by_pe(changes, k, n), 1, 0.1) << changes << " " << k << "x" << n;
    }
  }
}

TEST(CostModel, GemmOnARegionAgreesWithItsPlayPeByPe) {
  for (const char* changes : {"workload.m=2048 workload.k=2048 workload.n=2048",
                              "workload.m=4096 workload.k=1024 workload.n=2048"}) {
    const std::string gemm = on_chip + "system.pe.matrix.tile=32x32x32 " + changes;
    EXPECT_NEAR(time_of(gemm + " mapping.strategy=kernels") / time_of(gemm + " mapping.strategy=tiled"), 1,
                0.1)
        << changes;
  }
}

}  // namespace
}  // namespace dfsim::test
