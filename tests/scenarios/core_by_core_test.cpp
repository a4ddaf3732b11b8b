// Stencils, faults, and the strategies `tiled` and `kernels`, on `generic`: 256 PEs of 1,024 FLOPs a cycle at
// 1 GHz.
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "base/errors.h"
#include "scenarios/result_json.h"
#include "sim/simulate.h"
#include "tests/support/ideal.h"
#include "tests/support/mapped.h"
#include "tests/support/messages.h"

namespace dfsim::test {
namespace {

const std::string stencil = "system=generic mapping.strategy=whole-graph workload.kind=stencil ";

double delivered_flops(const std::string& arguments) {
  const nlohmann::json result = nlohmann::json::parse(to_json_text(run_line(stencil + arguments)));
  return std::round(result.at("delivered_flops_per_s").get<double>() * result.at("time_s").get<double>());
}

TEST(Stencil, EncodingsDoTheFlopsOfThePaper) {
  EXPECT_EQ(delivered_flops("workload.encoding=dense"), 33'550'336);
  EXPECT_EQ(delivered_flops("workload.encoding=conv"), 69'632);
  EXPECT_EQ(delivered_flops("workload.encoding=conv workload.boundary=masked"), 69'632 + 8'192);
  EXPECT_EQ(delivered_flops("workload.encoding=direct"), 7 * 4096);
  EXPECT_EQ(delivered_flops("workload.elements=40960 workload.iterations=3"), 30 * 69'632);
  for (const char* encoding : {"dense", "conv", "direct"})
    EXPECT_EQ(narrow(run_line(stencil + "workload.encoding=" + encoding).flops), 7 * 4096);
}

TEST(Stencil, DepthBecomesChannels) {
  // Each output sums a 3x3 window of all 10 channels, where 6 neighbours would do.
  EXPECT_EQ(delivered_flops("workload.tile=64x64x10"), (2 * 90 - 1) * 40960);
  EXPECT_EQ(narrow(run_line(stencil + "workload.tile=64x64x10").flops), 11 * 40960);
}

TEST(Stencil, StreamedTilesWaitForTheHost) {
  EXPECT_NEAR(time_of(stencil + "workload.elements=409600000 system.host.input_rate=1GB/s"), 0.8192, 0.001);
}

TEST(Stencil, RadiusWidensEveryEncoding) {
  const std::string wide = "workload.tile=16x16x8 workload.radius=4 workload.encoding=";
  EXPECT_EQ(delivered_flops(wide + "direct"), 49 * 2048);
  EXPECT_EQ(delivered_flops(wide + "conv"), (2 * 9 * 9 * 8 - 1) * 2048);
  for (const char* encoding : {"dense", "conv", "direct"})
    EXPECT_EQ(narrow(run_line(stencil + wide + encoding).flops), 49 * 2048);
}

/// The 25-point stencil with a column of 100 cells on each PE of a part of the chip.
const std::string columns = stencil +
                            "workload.encoding=direct workload.radius=4 workload.tile=10x10x100 "
                            "workload.precision=fp32 workload.iterations=10 mapping.grid=10x10 ";

TEST(Stencil, SixteenColumnsComeDownOneRamp) {
  // Each takes 400 ns there, and the first has one hop behind it. All else is as good as free.
  const std::string line = columns +
                           "mapping.call=resident system.noc.link_bandwidth=1GB/s "
                           "system.pe.memory_bandwidth=1000PB/s system.pe.matrix.rate.fp32=1000PFLOP/s ";
  EXPECT_NEAR(time_of(line), 10 * (16 * 400 + 1) * 1e-9, 1e-10);
  const Metrics unfolded = run_line(line + "engine.fold=false").metrics;
  EXPECT_EQ(unfolded.time_s, time_of(line));
}

TEST(Stencil, MultiplyAddsHideTheHalosAndKeepToTheMatrixRate) {
  const std::string line =
      columns + "mapping.call=resident system.pe.matrix.rate.fp32=1GFLOP/s system.pe.vector.rate.fp32=";
  EXPECT_NEAR(time_of(line + "0.5GFLOP/s"), 10 * 100 * 50 * 2e-9, 1e-10);
  EXPECT_NEAR(time_of(line + "4GFLOP/s"), 10 * 100 * 50 * 1e-9, 1e-10);
  // Four exchanges, and an instruction for each FLOP of a cell.
  EXPECT_NEAR(
      time_of(line + "1GFLOP/s system.pe.instruction_start=10ns software.kernels.exchange_time=200ns"),
      10 * (100 * 50 + 4 * 200 + 50 * 10) * 1e-9, 1e-10);
}

TEST(Stencil, OnlyAResidentCallLeavesTheHostOut) {
  EXPECT_NEAR(time_of(columns) - time_of(columns + "mapping.call=resident"), 2 * 40'000 / 32e9, 1e-11);
}

TEST(Stencil, DeepColumnsAreExchangedInSlabsThatFit) {
  // Beside 800 B of cells, 2,400 B hold the 16 halo columns of 37 cells, so there are three slabs.
  const std::string line = columns + "mapping.call=resident system.pe.memory=";
  EXPECT_EQ(run_line(line + "3200B").metrics.transfers, 3 * run_line(line + "1MiB").metrics.transfers);
}

TEST(Stencil, DirectIterationUpdatesWhileItsEdgesTravel) {
  // A PE has 64x64 elements. Each reads its four neighbours from SRAM and is written.
  const std::string direct =
      stencil + "workload.encoding=direct workload.elements=1048576 workload.iterations=";
  const Metrics ten = run_line(direct + "10").metrics;
  EXPECT_NEAR((time_of(direct + "1010") - ten.time_s) / 1000, (5 * 8192 / 256.0) * 1e-9, 1e-10);
  const Metrics unfolded = run_line(direct + "10 engine.fold=false").metrics;
  EXPECT_EQ(unfolded.time_s, ten.time_s);
  EXPECT_EQ(unfolded.transfers, ten.transfers);
}

TEST(Stencil, DirectDomainMustFitThePes) {
  EXPECT_TRUE(
      mentions(run_line(stencil + "workload.encoding=direct workload.elements=1e8").refusal.value_or(""),
               {"sram", "1.05 MB"}));
}

/// Arithmetic limits this product, which takes 2 x 4096^3 / 2^18 cycles on all PEs.
const std::string product =
    "system=generic workload.kind=matmul workload.m=4096 workload.k=4096 workload.n=4096 "
    "system.pe.matrix.tile=32x32x32 system.noc.link_bandwidth=100TB/s system.memory.dram.bandwidth=1000TB/s "
    "system.pe.memory_bandwidth=10TB/s system.noc.hop_latency=0s ";
constexpr double product_time = 524288e-9;
const std::string tiled = product + "mapping.strategy=tiled ";
const std::string kernels = product + "mapping.strategy=kernels ";

void expect_products(const std::string& arguments, double products) {
  EXPECT_NEAR(time_of(arguments) / product_time, products, 0.005 * products) << arguments;
}

TEST(Tiled, TimeFollowsTheGridAndTheFidelity) {
  expect_products(tiled, 1);
  expect_products(tiled + "mapping.grid=8x4", 8);
  // 128 tiles over 13 and 10 cores leave the fullest with 10 x 13, where an even share is 8 x 8.
  expect_products(tiled + "mapping.grid=13x10", 10 * 13 / 64.0);
  expect_products(tiled + "mapping.fidelity=HiFi2", 2);
  expect_products(tiled + "mapping.fidelity=HiFi4", 4);
}

TEST(Tiled, MulticastReadsEachOperandOnce) {
  constexpr double elements = 4096.0 * 4096;
  const auto moved = [](const std::string& changes) {
    return run_line(tiled + changes).metrics.moved_bytes.at(0);
  };
  EXPECT_EQ(moved(""), 3 * 2 * elements);
  EXPECT_EQ(moved("mapping.layout=sharded"), 2 * elements);
  // Sixteen elements share an exponent of one byte.
  EXPECT_EQ(moved("mapping.layout=sharded workload.weights=bfp8"), elements * 17 / 16);
  EXPECT_EQ(moved("mapping.layout=sharded workload.weights=bfp4"), elements * 9 / 16);
}

TEST(Tiled, ShardsMustFitTheCores) {
  EXPECT_TRUE(mentions(run_line(tiled + "mapping.layout=sharded mapping.grid=4x4").refusal.value_or(""),
                       {"sram", "shards"}));
}

TEST(Tiled, CallFromTheHostAddsItsTransferAndTheFirstItsCompilation) {
  const std::string call =
      tiled + "system.host.compile_tiling=300ms system.host.compile_kernel=600ms mapping.call=";
  const double from_host = time_of(call + "from-host");
  EXPECT_NEAR(from_host - time_of(call + "resident"), 2 * 2 * 4096.0 * 4096 / 32e9, 1e-6);
  EXPECT_NEAR(time_of(call + "first") - from_host, 0.9, 1e-9);
}

TEST(Tiled, TraceReplaySparesTheDispatch) {
  const std::string dispatch = tiled + "system.host.dispatch=100us mapping.dispatch=";
  EXPECT_NEAR(time_of(dispatch + "host") - time_of(dispatch + "trace"), 100e-6, 1e-12);
}

TEST(Tiled, TensorParallelChipsShareTheWeightsAndTalk) {
  const std::string decode =
      "system=generic mapping.strategy=tiled system.pe.matrix.tile=32x32x32 "
      "system.pe.grid=8x8 system.memory.dram.bandwidth=50GB/s model=llama-2-7b "
      "workload.kind=decode workload.seq_len=0 mapping.tp=";
  // The weights but for the embedding's table, of which one row is read.
  constexpr double read_time = 2 * (6'738'415'616.0 - 32000 * 4096) / 50e9;
  EXPECT_NEAR(time_of(decode + "1") / read_time, 1.05, 0.05);
  const Metrics two = run_line(decode + "2").metrics;
  EXPECT_NEAR(two.time_s / read_time, 0.525, 0.025);
  EXPECT_GT(two.time_by_cause[index_of(Cause::network)], 0);
}

/// Two layers of Llama 2 7B on 64 cores.
const std::string two_layers =
    "system=generic software=bare mapping.strategy=tiled system.pe.matrix.tile=32x32x32 system.pe.grid=8x8 "
    "model=llama-2-7b model.layers=2 workload.kind=decode ";

TEST(Tiled, OneHostReadsTheLogitsOfAllReplicasBack) {
  const std::string replicas = two_layers + "workload.batch=64 mapping.dp=4 ";
  EXPECT_NEAR(time_of(replicas + "software.host.readback_rate=1GB/s") - time_of(replicas), 64 * 32000 * 2e-9,
              1e-9);
}

TEST(Tiled, InputIsLaidOutForEachKernelOfAModelButNotForALoneProduct) {
  const double started = time_of(two_layers + "software.overhead.kernel=10us");
  EXPECT_NEAR(time_of(two_layers + "software.overhead.layout=10us"), started, 1e-9);
  EXPECT_GT(started - time_of(two_layers), 2 * 8 * 10e-6);
  EXPECT_EQ(time_of(tiled + "software.overhead.layout=10us"), time_of(tiled));
}

TEST(Tiled, FewHeadsLeaveCoresIdle) {
  const std::string one_head = two_layers +
                               "model.kv_heads=1 workload.seq_len=4095 system.pe.gather_rate=0.1GB/s "
                               "software.kernels.pes_per_head=";
  constexpr double on_one_core = 2 * 4096 * 2 * 128 * 2 / 0.1e9;
  EXPECT_NEAR((time_of(one_head + "4") - time_of(one_head + "16")) / on_one_core, 1 / 4.0 - 1 / 16.0, 0.001);
}

TEST(Tiled, MaskedExpertsTakeAllTokens) {
  const std::string experts = two_layers +
                              "model=mixtral-8x7b model.layers=1 workload.kind=prefill workload.seq_len=4096 "
                              "workload.only=experts workload.routing=even system.noc.link_bandwidth=100TB/s "
                              "system.pe.memory_bandwidth=10TB/s "
                              "system.memory.dram.bandwidth=1000TB/s software.kernels.masks_experts=";
  // A token is for two of the eight.
  EXPECT_NEAR(time_of(experts + "true") / time_of(experts + "false"), 4, 0.05);
}

TEST(Tiled, WeightsAreFetchedDuringCollectives) {
  const std::string slow =
      two_layers +
      "mapping.tp=2 system.memory.dram.bandwidth=10GB/s software.overhead.collective=100us "
      "software.spare_sram.prefetches=";
  const Metrics early = run_line(slow + "true").metrics;
  const Metrics late = run_line(slow + "false").metrics;
  // Each layer has two all-reduces.
  EXPECT_NEAR(late.time_s - early.time_s, 4 * 100e-6, 40e-6);
  EXPECT_NEAR(early.moved_bytes.at(0) / late.moved_bytes.at(0), 1, 1e-4);
}

TEST(Tiled, MeshOfChipsDividesTheHiddenWidthOnceTheKvHeadsRunOut) {
  const std::string galaxy =
      "system=wormhole-galaxy model=llama-3.1-70b model.layers=2 workload.kind=decode ";
  EXPECT_EQ(time_of(galaxy + "mapping.tp=32"), time_of(galaxy + "mapping.tp=32 mapping.tp_hidden=4"));
  EXPECT_NE(time_of(galaxy + "mapping.tp=32"), time_of(galaxy + "mapping.tp=32 mapping.tp_hidden=1"));
  EXPECT_EQ(time_of(galaxy + "mapping.tp=8"), time_of(galaxy + "mapping.tp=8 mapping.tp_hidden=1"));
}

TEST(Links, RateOfPacketsLimitsARing) {
  const std::string gather =
      "system=generic chips=4 workload.kind=collective workload.collective=all-gather workload.bytes=4MB "
      "system.network.node.latency=0s system.network.node.packet=1kB "
      "system.network.node.packet_interval=50ns "
      "system.network.node.two_way_packet_interval=80ns mapping.algorithm=";
  // Three pieces of 1,000 packets, of which half go each way in a two-way ring.
  EXPECT_NEAR(time_of(gather + "ring"), 3000 * 50e-9, 1e-9);
  EXPECT_NEAR(time_of(gather + "two-way-ring"), 1500 * 80e-9, 1e-9);
}

TEST(Kernels, TilesAndWavesAreWhole) {
  const std::string shaped = kernels + "system.pe.matrix.tile=256x4096x256 ";
  expect_products(shaped, 1);
  // One more row makes 16 more tiles, which take a second wave.
  expect_products(shaped + "workload.m=4097", 2);
  expect_products(shaped + "workload.m=1", 1);
}

TEST(Kernels, EachPaysForItsLaunch) {
  EXPECT_NEAR(time_of(kernels + "system.overhead.kernel=5us") - time_of(kernels), 5e-6, 1e-12);
}

TEST(Kernels, VirtualStagesShrinkTheBubble) {
  const std::string pipeline =
      "system=generic mapping.strategy=kernels model=llama-2-7b model.vocab=8 workload.kind=train "
      "workload.optimizer=sgd mapping.pp=4 mapping.micro_batch=1 system.network.node.bandwidth=1000TB/s "
      "system.network.node.latency=0s ";
  // A step takes M + 3 / V stage times, and the update.
  const double stage = (time_of(pipeline + "workload.batch=16") - time_of(pipeline + "workload.batch=8")) / 8;
  const double saved = time_of(pipeline + "workload.batch=8") -
                       time_of(pipeline + "workload.batch=8 mapping.virtual_stages=4");
  EXPECT_NEAR(saved / stage, 3 - 3 / 4.0, 0.02);
}

TEST(Faults, DeadPesTakeTheirShareOrTheirRow) {
  expect_products(kernels + "system.faults.dead_pe_share=0.5", 2);
  // 128 rows of tiles over 15 rows of cores.
  expect_products(tiled + "system.faults.dead_pes=[3x4]", 9 / 8.0);
  Mapped mapped(tiled + "system.faults.dead_pes=[3x4]");
  for (const Resource& resource : mapped.lowered().resources)
    EXPECT_FALSE(resource.region.pes() == 1 && resource.region.y == 4) << resource.name;
}

TEST(Faults, SlowPeSetsThePaceOfThoseThatWorkWithIt) {
  const std::string slow = "system.faults.slow_pes=[12x12] system.faults.slowdown=1.5 ";
  expect_products(kernels + slow, 1.5);
  expect_products(tiled + slow, 1.5);
  expect_products(tiled + slow + "mapping.grid=8x8", 4);
}

TEST(Faults, SlowChipBreaksTheSymmetryOfItsReplicas) {
  const std::string replicas =
      "system=generic software=bare model=gpt2-small workload.batch=8 mapping.dp=8 "
      "mapping.place.weights=sram "
      "mapping.place.activations=sram mapping.place.kv=sram system.pe.memory=4MiB system.faults.slowdown=2 ";
  const double healthy = time_of(replicas);
  for (const char* slow : {"slow_chips=[0]", "slow_chips=[5]", "slow_chip_share=0.25"}) {
    for (const char* fold : {"true", "false"})
      EXPECT_NEAR(time_of(replicas + "system.faults." + slow + " engine.fold=" + fold) / healthy, 2, 1e-6)
          << slow;
  }
}

TEST(Faults, OneSlowChipSetsThePaceOfManyReplicasThatMeetInEveryLayer) {
  const std::string line = compute_only + tiny_llama +
                           "workload.kind=train workload.batch=1000 mapping.dp=1000 software.overlap.dp=true "
                           "system.faults.slowdown=2 ";
  EXPECT_NEAR(time_of(line + "system.faults.slow_chips=[617]") / time_of(line), 2, 1e-3);
}

TEST(Faults, SlowChipSetsTheSteadyPaceInWhicheverReplicaItIs) {
  // Only compute and SRAM take time here, so a stage that is twice as slow doubles the time of a round.
  const std::string decoding =
      "system=generic software=bare model=gpt2-small workload.kind=decode workload.seq_len=16 "
      "workload.batch=32 "
      "mapping.dp=2 mapping.pp=2 mapping.micro_batch=1 mapping.place.weights=sram "
      "mapping.place.activations=sram mapping.place.kv=sram system.pe.memory=4MiB "
      "system.network.node.bandwidth=1000TB/s system.faults.slowdown=2 ";
  const double healthy = time_of(decoding);
  for (const char* slow : {"[0,2]", "[1,3]"}) {
    for (const char* fold : {"true", "false"})
      EXPECT_NEAR(time_of(decoding + "system.faults.slow_chips=" + slow + " engine.fold=" + fold) / healthy,
                  2, 1e-3)
          << slow;
  }
}

TEST(Faults, HealthyReplicasOfAPipelineStayFolded) {
  const std::string training =
      "system=h100 model=gpt2-small workload.kind=train mapping.pp=4 mapping.dp=64 mapping.micro_batch=1 "
      "workload.batch=640000 ";
  const Metrics healthy = run_line(training).metrics;
  const Metrics slowed = run_line(training + "system.faults.slow_chips=[77]").metrics;
  EXPECT_GT(slowed.time_s, healthy.time_s);
  EXPECT_EQ(slowed.transfers, healthy.transfers);
  // Unfolded, each of the 640,000 samples would take an event at each of four stages, each way.
  EXPECT_LT(slowed.events, 640'000 * 8 / 100);
}

TEST(Faults, SeedDecidesWhichAreDrawn) {
  const auto dead = [](const std::string& seed) {
    return scenario_of(kernels + "system.faults.dead_pe_share=0.25 system.faults.seed=" + seed)
        .job.system.faults.dead_pes;
  };
  EXPECT_EQ(dead("1").size(), 64);
  EXPECT_EQ(dead("1"), dead("1"));
  EXPECT_NE(dead("1"), dead("2"));
}

TEST(Faults, PlacesThatDoNotExistAreRefused) {
  const auto refusal = [](const std::string& fault) {
    return message_of<InputError>([&] { run_line(kernels + "system.faults." + fault); });
  };
  EXPECT_TRUE(mentions(refusal("dead_pes=[16x0]"), {"dead_pes", "16x0", "outside"}));
  EXPECT_TRUE(mentions(refusal("slow_pes=[3]"), {"slow_pes", "such as 3x4"}));
  EXPECT_TRUE(mentions(refusal("dead_links=[0x0-2x0]"), {"dead_links", "neighbours"}));
  EXPECT_TRUE(mentions(refusal("slow_chips=[1]"), {"slow_chips", "only 1"}));
}

}  // namespace
}  // namespace dfsim::test
