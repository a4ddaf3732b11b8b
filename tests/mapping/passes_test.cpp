#include <gtest/gtest.h>

#include "base/errors.h"
#include "mapping/lowering/route_regions.h"
#include "mapping/passes/allocate.h"
#include "mapping/passes/extract.h"
#include "mapping/strategies/whole_graph/place.h"
#include "tests/support/mapped.h"
#include "tests/support/messages.h"

namespace dfsim::test {
namespace {

const std::string large_memory = "system=generic system.memory.dram.capacity=1TB ";

const Block& block_of(const Mapped& mapped, const char* name) {
  return named(mapped.mapping.graph.blocks, name);
}

std::vector<Count> layers_by_stage(const Mapping& mapping) {
  std::vector<Count> layers;
  for (const Stage& stage : mapping.stages) {
    Count& sum = layers.emplace_back();
    for (const Segment& segment : stage.segments)
      sum += mapping.graph.blocks[segment.block].kind == BlockKind::layer ? segment.repeat : 0;
  }
  return layers;
}

TEST(Shard, DividesTheMlpAndReducesTwiceALayer) {
  const Mapped mapped(large_memory + "model=llama-2-7b workload.seq_len=128 mapping.tp=2");
  const Block& layer = block_of(mapped, "layer");
  EXPECT_EQ(narrow(named(layer.ops, "activation").elements), 704'512);
  EXPECT_EQ(std::ranges::count(layer.ops, OpKind::collective, &Op::kind), 2);
  EXPECT_EQ(narrow(named(layer.ops, "down.all-reduce").elements), 128 * 4096);
}

TEST(Shard, ReplicatesKvHeadsThatAreFewerThanTheChips) {
  const Mapped mapped(large_memory +
                      "model=llama-3.1-70b workload.kind=decode workload.seq_len=0 mapping.tp=32");
  EXPECT_EQ(narrow(bytes_of(block_of(mapped, "layer"), Role::cache)) * 80, 40'960);
}

TEST(Shard, KeepsTheFullestShareOfUnevenHeadsAndVocabulary) {
  const Mapped mapped(large_memory + "model=gpt2-xl mapping.tp=4");
  EXPECT_EQ(named(block_of(mapped, "layer").ops, "attention").products.at(0).batch, 7);
  EXPECT_EQ(named(block_of(mapped, "head").ops, "logits").products.at(0).n, 12'565);
}

TEST(Shard, SequenceParallelismDividesTheNorms) {
  const Mapped mapped(large_memory +
                      "model=llama-2-7b workload.seq_len=128 mapping.tp=4 mapping.sequence_parallel=true");
  const Block& layer = block_of(mapped, "layer");
  EXPECT_EQ(narrow(named(layer.ops, "mlp_norm").elements), 32 * 4096);
  EXPECT_EQ(narrow(named(layer.ops, "gate_up.all-gather").elements), 128 * 4096);
  EXPECT_EQ(narrow(named(layer.ops, "down.reduce-scatter").elements), 128 * 4096);
}

TEST(Cut, MiddleStageHoldsOnlyItsOwnBlocks) {
  const Mapped mapped(large_memory + "model=llama-2-7b mapping.pp=4");
  Bytes weights;
  for (const Resident& resident : mapped.mapping.residents)
    weights += resident.chip == 1 && resident.what == "weights" ? resident.bytes : Bytes();
  EXPECT_EQ(narrow(weights) / 2, 1'619'066'880);
}

TEST(Cut, UnevenLayersAreAllPlaced) {
  const Mapped mapped(large_memory + "model=llama-3.1-405b mapping.pp=8");
  EXPECT_EQ(layers_by_stage(mapped.mapping), (std::vector<Count>{15, 16, 16, 16, 16, 16, 16, 15}));
}

TEST(Cut, EveryBoundaryBetweenBlocksCarriesTheResidualStream) {
  for (int stages = 1; stages <= 12; ++stages) {
    const std::string line = "model=gpt2-small workload.seq_len=16 mapping.pp=" + std::to_string(stages);
    const Mapped mapped(line);
    ASSERT_EQ(std::ssize(mapped.mapping.stages), stages);
    for (int stage = 0; stage + 1 < stages; ++stage)
      EXPECT_EQ(narrow(mapped.mapping.stages[stage].output), 24'576);
    EXPECT_EQ(run_line(line).metrics.transfers, stages - 1);
  }
}

TEST(Cut, PipelineTrainingPutsEmbeddingAndHeadOnTheFirstChip) {
  const Mapped mapped(
      "model=gpt2-small workload.kind=train mapping.strategy=pipeline mapping.layers_per_stage=[0,5,4,3]");
  EXPECT_EQ(layers_by_stage(mapped.mapping), (std::vector<Count>{0, 5, 4, 3, 0}));
  EXPECT_EQ(mapped.mapping.stages.back().slot, 0);
}

TEST(Cut, PartsOfAMatrixSumToIt) {
  const Mapped mapped("workload.kind=matmul workload.m=3 workload.k=7 workload.n=1001");
  const Block& block = mapped.mapping.graph.blocks.at(0);
  Flops sum;
  for (int part = 0; part < 6; ++part)
    sum += part_of(block, block.ops.at(0), part / 6.0, (part + 1) / 6.0).model_flops();
  EXPECT_EQ(narrow(sum), 2 * 3 * 7 * 1001);
}

ScalingCurve linear(double work, Count most = 1000) {
  return {[=](Count pes) { return Seconds(work / real(pes)); }, 1, most};
}

TEST(Allocate, GivesPesInProportionToWork) {
  const ScalingCurve light = linear(1);
  const ScalingCurve heavy = linear(3);
  EXPECT_EQ(allocate_evenly({{&light, 2}, {&heavy, 1}}, 100), (std::vector<Count>{20, 60}));
}

TEST(Allocate, LeavesPesIdleOnceTheSlowestKernelCannotGrow) {
  const ScalingCurve light = linear(1);
  const ScalingCurve capped = linear(4, 40);
  EXPECT_EQ(allocate_evenly({{&light}, {&capped}}, 1000), (std::vector<Count>{10, 40}));
}

TEST(Place, RectanglesAreLargeEnoughInsideTheAreaAndApart) {
  const std::vector<Count> sizes{90, 10, 250, 33, 1, 120, 64, 64, 7, 200};
  const std::vector<Region> regions = place_in_bands(sizes, {40, 30}).value_or(std::vector<Region>{});
  ASSERT_EQ(regions.size(), sizes.size());
  for (std::size_t index = 0; index < sizes.size(); ++index) {
    const Region& a = regions[index];
    EXPECT_GE(a.pes(), sizes[index]);
    EXPECT_TRUE(a.x >= 0 && a.y >= 0 && a.x + a.width <= 40 && a.y + a.height <= 30);
    for (const Region& b : std::span(regions).first(index))
      EXPECT_TRUE(a.x >= b.x + b.width || b.x >= a.x + a.width || a.y >= b.y + b.height ||
                  b.y >= a.y + a.height);
  }
}

TEST(Place, FillsAnAreaExactlyAndRefusesMore) {
  EXPECT_TRUE(place_in_bands({16, 16, 16, 16}, {8, 8}));
  EXPECT_FALSE(place_in_bands({16, 16, 16, 17}, {8, 8}));
}

TEST(RouteRegions, FlowsShareALinkByTheirBytesButNotWithTheOtherDirection) {
  const System system = scenario_of("system=generic").job.system;
  const auto at = [](Count x) { return Region{x, 0, 2, 2}; };
  const std::vector<RegionRoute> routes = route_regions(
      {{at(0), at(6), Bytes(300)}, {at(2), at(4), Bytes(100)}, {at(6), at(0), Bytes(50)}}, system);
  // Two links of 32 GB/s side by side.
  EXPECT_DOUBLE_EQ(routes.at(0).bandwidth.real(), 48e9);
  EXPECT_DOUBLE_EQ(routes.at(1).bandwidth.real(), 16e9);
  EXPECT_DOUBLE_EQ(routes.at(2).bandwidth.real(), 64e9);
  EXPECT_EQ(routes.at(0).hops, 6);
}

/// The checker's verdict on a faulty pass that runs after all others.
std::string verdict_on(void (*fault)(Mapping&)) {
  const Mapped mapped("model=gpt2-small mapping.pp=2");
  Strategy strategy = mapped.strategy;
  strategy.passes.push_back({"faulty", fault});
  return message_of<RunError>([&] { decide(mapped.scenario.job, strategy, mapped.mapping.settings); });
}

/// Its verdict on a faulty lowering.
std::string verdict_on(StepRoutines (*fault)(ProgramBuilder&), const std::string& keys = "") {
  const Mapped mapped("model=gpt2-small mapping.pp=2 " + keys);
  Strategy strategy = mapped.strategy;
  strategy.name = "faulty";
  strategy.lower = fault;
  return message_of<RunError>([&] { lower(mapped.mapping, strategy); });
}

TEST(Checker, NamesThePassThatDropsAStage) {
  EXPECT_TRUE(mentions(verdict_on([](Mapping& mapping) { mapping.stages.pop_back(); }),
                       {"pass 'faulty'", "operators"}));
}

StepRoutines do_nothing(ProgramBuilder& builder) {
  return {builder.add(Routine{})};
}

TEST(Checker, NamesTheStrategyThatLosesFlops) {
  EXPECT_TRUE(mentions(verdict_on(do_nothing), {"strategy faulty", "FLOPs"}));
}

TEST(Checker, NamesTheStrategyThatSkipsTheCostsBetweenDecodeSteps) {
  EXPECT_TRUE(mentions(verdict_on(do_nothing, "workload.kind=decode"), {"strategy faulty", "hands back"}));
}

TEST(Checker, NamesThePassThatOverfillsAMemory) {
  const auto overfill = [](Mapping& mapping) { mapping.residents.push_back({1, sram, "", Bytes(1 << 30)}); };
  EXPECT_TRUE(mentions(verdict_on(overfill), {"pass 'faulty'", "sram on chip 1"}));
}

TEST(Checker, NamesTheStrategyThatLeavesATaskUnplaced) {
  const auto unplaced = [](ProgramBuilder& builder) {
    const Block& block = builder.mapping().graph.blocks.front();
    builder.placed({&block, all_ops(block)}, none);
    return do_nothing(builder);
  };
  EXPECT_TRUE(mentions(verdict_on(unplaced), {"strategy faulty", "not placed"}));
}

TEST(Checker, NamesThePassThatRunsAnOperatorBeforeItsInput) {
  const auto reverse = [](Mapping& mapping) {
    mapping.stages.clear();
    std::ranges::reverse(mapping.graph.blocks[1].ops);
  };
  EXPECT_TRUE(mentions(verdict_on(reverse), {"pass 'faulty'", "runs before"}));
}

}  // namespace
}  // namespace dfsim::test
