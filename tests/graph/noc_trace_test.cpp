#include <fmt/format.h>
#include <gtest/gtest.h>

#include "base/errors.h"
#include "tests/support/files.h"
#include "tests/support/messages.h"
#include "tests/support/scenario.h"

namespace dfsim::test {
namespace {

/// Replays events in tt-metal's format: by default on links of 32 B and hops of one cycle, at 1 GHz.
class NocTrace : public testing::Test {
 protected:
  /// Its ramps take 5 ns and its hops 9 ns. A link moves 32 B a nanosecond, and a header is 32 B.
  const std::string wormhole = "system=wormhole-n150 system.noc.link_efficiency=1";

  Result result(const std::string& text, const std::string& changes = "") const {
    return run_line(fmt::format("workload.kind=traffic {} workload.file={}", changes,
                                folder_.write("trace.json", text).string()));
  }
  Metrics replay(const std::string& text, const std::string& changes = "") const {
    return result(text, changes).metrics;
  }
  std::string refusal(const std::string& text, const std::string& changes = "") const {
    return message_of<InputError>([&] { replay(text, changes); });
  }
  /// From router 1x1, unless `rest` says otherwise.
  static std::string event(const std::string& type, Count cycle, const std::string& rest) {
    return fmt::format(
        R"({{"proc": "NCRISC", "noc": "NOC_0", "sx": 1, "sy": 1, "type": "{}", "timestamp": {}{}}})", type,
        976964529000 + cycle, rest);
  }
  static std::string to(Count x, Count y, Count bytes) {
    return fmt::format(R"(, "dx": {}, "dy": {}, "num_bytes": {})", x, y, bytes);
  }
  static std::string to_all(Point start, Point end, Count bytes) {
    return fmt::format(
        R"(, "mcast_start_x": {}, "mcast_start_y": {}, "mcast_end_x": {}, "mcast_end_y": {}, "num_bytes": {})",
        start.x, start.y, end.x, end.y, bytes);
  }
  static std::string on_device(Count id) { return fmt::format(R"(, "src_device_id": {})", id); }
  static std::string trace(const std::vector<std::string>& events) {
    return fmt::format(R"([{{"zone": "KERNEL", "zone_phase": "begin", "timestamp": 976964529000}}, {}])",
                       fmt::join(events, ", "));
  }

 private:
  Folder folder_;
};

TEST_F(NocTrace, ReadGoesThereAndBackAndBarriersDoNotCount) {
  const Metrics metrics = replay(trace(
      {event("READ", 100, R"(, "dx": 4, "dy": 3, "num_bytes": 2048)"), event("READ_BARRIER_END", 9000, "")}));
  EXPECT_NEAR(metrics.time_s, (100 + 5 + 5 + 64) * 1e-9, 1e-15);
  EXPECT_EQ(metrics.transfers, 1);
}

TEST_F(NocTrace, ReadFromAControllerTakesItsShareOfTheMemory) {
  const Metrics metrics =
      replay(trace({event("READ", 0, R"(, "dx": 0, "dy": 1, "num_bytes": 2000)")}),
             "system.memory.dram.bandwidth=20GB/s system.memory.dram.controllers=[0x1,15x1]");
  EXPECT_NEAR(metrics.time_s, (1 + 200 + 1) * 1e-9, 1e-15);
  EXPECT_EQ(metrics.moved_bytes.at(0), 2000);
}

TEST_F(NocTrace, WritesWithStateQueueAtTheWayIn) {
  const Metrics metrics =
      replay(trace({event("WRITE_SET_STATE", 0, R"(, "dx": 3, "dy": 1, "num_bytes": 640)"),
                    event("WRITE_WITH_STATE", 10, ""), event("WRITE_WITH_STATE", 11, "")}));
  EXPECT_NEAR(metrics.time_s, (10 + 2 * 20 + 2) * 1e-9, 1e-15);
  EXPECT_EQ(metrics.transfers, 2);
}

TEST_F(NocTrace, MulticastEndsAtItsFarthestCorner) {
  const std::string rectangle =
      R"(, "mcast_start_x": 2, "mcast_start_y": 2, "mcast_end_x": 5, "mcast_end_y": 4, "num_bytes": 320)";
  EXPECT_NEAR(replay(trace({event("WRITE_MULTICAST", 0, rectangle)})).time_s, (10 + 4 + 3) * 1e-9, 1e-15);
}

TEST_F(NocTrace, BadFilesAreRefusedByName) {
  EXPECT_TRUE(
      mentions(refusal(trace({event("READ", 0, R"(, "dx": 40, "dy": 3)")})), {".json", "40x3", "16x16"}));
  EXPECT_TRUE(mentions(refusal(trace({event("READ", 0, R"(, "dx": -1, "dy": 3)")})), {"event 2", "'dx'"}));
  EXPECT_TRUE(mentions(refusal(trace({event("READ_BARRIER_END", 0, "")})), {"no READ or WRITE"}));
  EXPECT_TRUE(mentions(refusal("[{\"timestamp\": 1"), {"not a tt-metal NoC trace"}));
  EXPECT_TRUE(mentions(refusal("{}"), {"list of events"}));
}

TEST_F(NocTrace, EachDeviceHasItsOwnNoc) {
  std::vector<std::string> events;
  for (const Count device : {0, 1, 2, 3, 4, 5, 6, 31})
    events.insert(events.end(), 10, event("WRITE_", 0, to(2, 1, 8160) + on_device(device)));
  const Result eight = result(trace(events), wormhole);
  EXPECT_NEAR(eight.metrics.time_s, (5 + 9 + 5 + 10 * 256) * 1e-9, 1e-15);
  EXPECT_EQ(eight.metrics.transfers, 80);
  EXPECT_EQ(eight.scenario.job.chips, 8);
  EXPECT_TRUE(mentions(refusal(trace(events), wormhole + " chips=4"), {"chips", "8 devices"}));
}

TEST_F(NocTrace, StateBelongsToOneDeviceAndOneNoc) {
  const std::vector<std::string> events{
      event("WRITE_SET_STATE", 0, to(3, 1, 6400)), event("WRITE_SET_STATE", 0, to(2, 1, 32) + on_device(1)),
      event("WRITE_SET_STATE", 0, to(2, 1, 32) + R"(, "noc": "NOC_1")"), event("WRITE_WITH_STATE", 10, "")};
  EXPECT_NEAR(replay(trace(events)).time_s, (10 + 200 + 2) * 1e-9, 1e-15);
  EXPECT_TRUE(mentions(refusal(trace({event("READ_WITH_STATE", 0, "")})), {"event 2", "READ_WITH_STATE"}));
}

TEST_F(NocTrace, EveryEventThatMovesDataIsATransfer) {
  for (const char* type : {"WRITE_", "WRITE_INLINE", "WRITE_WITH_TRID", "SEMAPHORE_INC",
                           "SEMAPHORE_SET_REMOTE", "SEMAPHORE_SET_MULTICAST", "SEMAPHORE_INC_MULTICAST"}) {
    EXPECT_NEAR(replay(trace({event(type, 100, to(2, 1, 2048))}), wormhole).time_s,
                (100 + 5 + 9 + 5 + 65) * 1e-9, 1e-15)
        << type;
  }
  for (const char* type : {"SEMAPHORE_SET_MULTICAST", "SEMAPHORE_INC_MULTICAST"})
    EXPECT_NEAR(replay(trace({event(type, 0, to_all({2, 2}, {5, 4}, 32))})).time_s, (1 + 4 + 3) * 1e-9,
                1e-15);
  std::vector<std::string> events{event("WRITE_", 0, to(2, 1, 32))};
  for (const char* type : {"SEMAPHORE_WAIT", "SEMAPHORE_SET", "FULL_BARRIER", "ATOMIC_BARRIER", "WRITE_FLUSH",
                           "READ_SET_TRID", "WRITE_BARRIER_WITH_TRID"})
    events.push_back(event(type, 1, ""));
  EXPECT_EQ(replay(trace(events)).transfers, 1);
}

TEST_F(NocTrace, EventThatCannotBeSimulatedIsRefusedByName) {
  const std::string sound = event("WRITE_", 0, to(2, 1, 32));
  for (const char* type :
       {"FABRIC_UNICAST_WRITE", "FABRIC_UNICAST_INLINE_WRITE", "FABRIC_UNICAST_ATOMIC_INC",
        "FABRIC_FUSED_UNICAST_ATOMIC_INC", "FABRIC_UNICAST_SCATTER_WRITE", "UNSUPPORTED", "ATOMIC_SWAP"})
    EXPECT_TRUE(
        mentions(refusal(trace({sound, event(type, 5, to(2, 1, 32))})), {"trace.json", "event 3", type}));
  EXPECT_TRUE(mentions(refusal(trace({event("WRITE_", 0, to(2, 1, 32) + R"(, "dst_device_id": 1)")})),
                       {"WRITE_", "another chip"}));
}

TEST_F(NocTrace, MulticastWrapsRoundTheTorusTheWayThatItsNocRuns) {
  const auto nanoseconds = [&](const std::string& issuer, Point start, Point end) {
    return replay(trace({event("WRITE_MULTICAST", 0, to_all(start, end, 2048) + issuer)}), wormhole).time_s *
           1e9;
  };
  // Rows 10, 11, 0 and 1; then columns 8, 9, 0 and 1.
  EXPECT_NEAR(nanoseconds(R"(, "sx": 2, "sy": 9)", {2, 10}, {2, 1}), 10 + 4 * 9 + 65, 1e-6);
  EXPECT_NEAR(nanoseconds(R"(, "sx": 7, "sy": 2)", {8, 2}, {1, 2}), 10 + 4 * 9 + 65, 1e-6);
  // NoC 1 counts down: rows 8, 7 and 6; then rows 1, 0, 11 and 10.
  EXPECT_NEAR(nanoseconds(R"(, "sx": 2, "sy": 9, "noc": "NOC_1")", {2, 8}, {2, 6}), 10 + 3 * 9 + 65, 1e-6);
  EXPECT_NEAR(nanoseconds(R"(, "sx": 2, "sy": 2, "noc": "NOC_1")", {2, 1}, {2, 10}), 10 + 4 * 9 + 65, 1e-6);
}

TEST_F(NocTrace, EveryDramEndpointOfTheSocDescriptorsReachesDram) {
  std::vector<std::string> blackhole;
  std::vector<std::string> n150;
  for (Count y = 0; y < 12; ++y) {
    for (const Count x : {0, 9}) blackhole.push_back(event("READ", 0, to(x, y, 1000)));
    for (const Count x : {0, 5}) n150.push_back(event("READ", 0, to(x, y, 1000)));
  }
  EXPECT_EQ(replay(trace(blackhole), "system=blackhole-p150").moved_bytes.at(0), 24 * 1000);
  // Rows 2, 3, 4, 8, 9 and 10 of Wormhole's column 0 have no DRAM.
  EXPECT_EQ(replay(trace(n150), wormhole).moved_bytes.at(0), 18 * 1000);
}

TEST_F(NocTrace, RoutersOfOneControllerShareItsBandwidth) {
  const std::string memory =
      "system.memory.dram.bandwidth=20GB/s system.memory.dram.controllers=[0x1+1x0,15x1]";
  const Metrics metrics =
      replay(trace({event("READ", 0, to(0, 1, 2000)), event("READ", 0, to(1, 0, 2000))}), memory);
  EXPECT_NEAR(metrics.time_s, (1 + 2 * 200 + 1) * 1e-9, 1e-15);
  // The data leave by the router that was asked, three hops away.
  EXPECT_NEAR(replay(trace({event("READ", 0, to(1, 0, 2000) + R"(, "sx": 4, "sy": 0)")}), memory).time_s,
              (3 + 200 + 3) * 1e-9, 1e-15);
}

}  // namespace
}  // namespace dfsim::test
