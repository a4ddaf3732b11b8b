#include <gtest/gtest.h>

#include "base/errors.h"
#include "tests/support/files.h"
#include "tests/support/ideal.h"
#include "tests/support/mapped.h"
#include "tests/support/messages.h"

namespace dfsim::test {
namespace {

class OwnMappings : public testing::Test {
 protected:
  /// Runs the scenario, and returns its mapping's file.
  std::string saved(const std::string& arguments) {
    original = run(scenario_of(arguments), {.mapping = folder_.path("saved.yaml")}).metrics;
    return folder_.read("saved.yaml");
  }
  std::string naming(const std::string& text) const {
    return " mapping.file=" + folder_.write("own.yaml", text).string() + " ";
  }
  std::string refusal(const std::string& text, const std::string& arguments = "") const {
    return message_of<InputError>([&] { run_line(tiny_llama + arguments + naming(text)); });
  }
  /// With another value on the line of `key`.
  static std::string edited(std::string text, const std::string& key, const std::string& value) {
    const std::size_t first = text.find(" " + key + ": ") + key.size() + 3;
    return text.replace(first, text.find('\n', first) - first, value);
  }

  Metrics original;

 private:
  Folder folder_;
};

TEST_F(OwnMappings, UneditedFileGivesTheSameResultUnderEveryStrategy) {
  const std::string experts = "model.experts.count=4 model.experts.active=2 model.latent.kv_rank=32 ";
  for (const std::string strategy : builtin_strategies) {
    std::string mapping = " mapping.dp=2 mapping.strategy=" + strategy;
    if (strategy != "weight-streaming")
      mapping += strategy == "whole-graph" ? " mapping.pp=3" : " mapping.pp=3 mapping.tp=2";
    for (const std::string& workload :
         {tiny_llama + "workload.kind=train",
          tiny_llama + experts + "workload.kind=generate workload.output_len=2"}) {
      const std::string line = workload + " system.pe.grid=8x4 workload.batch=4 workload.seq_len=24";
      const std::string file = saved(line + mapping);
      const Metrics replayed = run_line(line + naming(file)).metrics;
      EXPECT_GT(original.time_s, 0) << line << mapping;
      EXPECT_EQ(replayed.time_s, original.time_s) << line << mapping;
      EXPECT_EQ(replayed.peak_bytes, original.peak_bytes) << line << mapping;
      EXPECT_EQ(replayed.transfers, original.transfers) << line << mapping;
    }
  }
}

TEST_F(OwnMappings, UsersNamesSurviveTheFile) {
  const Folder graphs;
  const std::string line = "workload.kind=graph workload.file=" + graphs
                                                                      .write("net.yaml", R"(
blocks:
  Net:
    tensors: {x: {shape: [64, 64], role: input}, w: {shape: [64, 64], role: weight}}
    ops: {"A: #1": {kind: matmul, reads: [x, w]}, "it's \"b\" at 0.5": {kind: matmul, reads: ["A: #1", w]}})")
                                                                      .string();
  for (const char* mapping : {" mapping.strategy=whole-graph mapping.pp=2", " mapping.tp=2 mapping.pp=2"}) {
    const std::string file = saved(line + mapping);
    EXPECT_EQ(time_of(line + naming(file)), original.time_s) << file;
  }
}

TEST_F(OwnMappings, CutsMakeTheStages) {
  const std::string line =
      ideal_chip + tiny_llama +
      "workload.seq_len=1 workload.head_tokens=0 workload.batch=1000 mapping.place.weights=sram "
      "mapping.place.kv=sram mapping.place.activations=sram";
  // The second stage has an MLP and two layers, and sets the pace once the first has handed an item on.
  const double second = 2 * (3 * 256 * 512 + 2 * tiny_layer_weights);
  const double first = 2 * 4 * tiny_layer_weights - second;
  EXPECT_NEAR(time_of(line + naming("{pp: 2, micro_batch: 1, cuts: [layer.1.mlp_norm]}")) * 1e12 /
                  (first + 1000 * second),
              1, 1e-3);
}

TEST_F(OwnMappings, CutInsideAMatrixDividesItsWeights) {
  const auto first_chips_weights = [&](const std::string& cut) {
    const Mapped mapped(tiny_llama + naming("{strategy: static, pp: 2, cuts: [" + cut + "]}"));
    const auto& residents = mapped.mapping.residents;
    return narrow(std::ranges::find(residents, "weights", &Resident::what)->bytes);
  };
  EXPECT_EQ(first_chips_weights("layer.1.down at 0.25") - first_chips_weights("layer.1.down"),
            512 * 256 * 2 / 4);
}

TEST_F(OwnMappings, WholeModuleIsReplicatedAndNeedsNoReduction) {
  const std::string file = saved(tiny_llama + "mapping.tp=4");
  const Mapped mapped(tiny_llama + naming(edited(file, "layer.attention", "whole")));
  const Block& layer = named(mapped.mapping.graph.blocks, "layer");
  EXPECT_EQ(named(layer.ops, "qkv").products.at(0).n, 3 * 256);
  EXPECT_EQ(named(layer.ops, "down").products.at(0).k, 512 / 4);
  EXPECT_EQ(std::ranges::count(layer.ops, OpKind::collective, &Op::kind), 1);
}

TEST_F(OwnMappings, RegionsAreKeptAndChecked) {
  // Kernels of at most 16 PEs leave the far corner free.
  const std::string line =
      "system.pe.grid=64x64 system.compiler.max_kernel_pes=16 system.pe.memory=128KiB workload.seq_len=8";
  const std::string file = saved(tiny_llama + line + " mapping.strategy=whole-graph");
  const auto moved = [&](const char* region) { return edited(file, "layer.2.gate_up", region); };
  Mapped mapped(tiny_llama + line + naming(moved("[60, 59, 4, 5]")));
  const Region region = named(mapped.lowered().resources, "layer2.gate_up").region;
  EXPECT_EQ(std::tuple(region.x, region.y, region.pes()), std::tuple(60, 59, 20));

  EXPECT_TRUE(mentions(refusal(moved("[60, 60, 5, 4]"), line), {"own.yaml:", "outside the 64x64"}));
  EXPECT_TRUE(mentions(refusal(moved("[0, 0, 4, 4]"), line), {"own.yaml:", "overlaps", "layer.2.gate_up"}));
  EXPECT_TRUE(mentions(refusal(moved("[1, 2]"), line), {"[x, y, width, height]"}));
  EXPECT_TRUE(mentions(refusal(moved("null"), line), {"'layer.2.gate_up' has no region"}));
  // 512 KiB of weights and its buffers take 5 PEs.
  EXPECT_TRUE(mentions(run_line(tiny_llama + line + naming(moved("[60, 60, 2, 2]"))).refusal.value_or(""),
                       {"'layer.2.gate_up'", "takes 5", "has 4"}));
}

TEST_F(OwnMappings, CutsThatOverfillAChipDoNotFit) {
  const std::string line = "model=llama-2-7b system.memory.dram.capacity=8GB";
  EXPECT_FALSE(run_line(line + naming("{pp: 2, cuts: [layer.16.attention_norm]}")).refusal);
  EXPECT_TRUE(
      mentions(run_line(line + naming("{pp: 2, cuts: [layer.4.attention_norm]}")).refusal.value_or(""),
               {"dram on chip 1"}));
}

TEST_F(OwnMappings, SlipsAreNamed) {
  EXPECT_TRUE(mentions(refusal("pp: 2\ncuts: [layer.1.qvk]"), {"own.yaml:2", "Did you mean 'layer.1.qkv'"}));
  EXPECT_TRUE(mentions(refusal("{pp: 3, cuts: [layer.1.qkv]}"), {"3 stages take 2 cuts"}));
  EXPECT_TRUE(mentions(refusal("{pp: 3, cuts: [layer.2.qkv, layer.1.qkv]}"), {"the graph's order"}));
  EXPECT_TRUE(mentions(refusal("{pp: 2, cuts: [layer.1.qkv at 0.5]}"), {"cannot cut inside"}));
  EXPECT_TRUE(mentions(refusal("{tp: 2, shards: {layer.ffn: whole}}"), {"no such module", "layer.mlp"}));
  EXPECT_TRUE(mentions(refusal("{tp: 2, sequence_parallel: true, shards: {layer.mlp: whole}}"),
                       {"sequence_parallel"}));
  EXPECT_TRUE(mentions(refusal("regions: {layer.0.qkv: [0, 0, 1, 1]}"), {"places no kernels"}));
  EXPECT_TRUE(mentions(refusal("cutz: []"), {"Did you mean 'cuts'"}));
  EXPECT_TRUE(mentions(refusal("version: 2"), {"reads version 1"}));
}

/// The times with a pass and without it.
std::pair<double, double> ablation(const std::string& arguments, const std::string& pass) {
  return {time_of(arguments), time_of(arguments + " mapping.disable_passes=" + pass)};
}

TEST(Ablation, FusionSavesFourLaunchesALayer) {
  const auto [with, without] =
      ablation(tiny_llama + "mapping.strategy=kernels system.overhead.kernel=1s", "fuse-pointwise");
  // The rotation, the activation and two residual adds.
  EXPECT_NEAR(without - with, 4 * 4, 1e-3);
}

TEST(Ablation, InputLoadingHidesBehindTheStep) {
  const std::string line = tiny_llama + "mapping.strategy=weight-streaming workload.kind=train ";
  const auto [with, without] = ablation(line + "system.host.load_time=1s", "overlap-input");
  EXPECT_NEAR(with, 1, 1e-9);
  EXPECT_NEAR(without, 1 + time_of(line), 1e-9);
}

TEST(Ablation, ScatterSendsAPartOfEachHandOn) {
  const auto [with, without] = ablation(
      ideal_chip + tiny_llama +
          "workload.kind=train workload.seq_len=100 mapping.tp=2 mapping.pp=2 system.network.node.size=2 "
          "system.network.cluster.bandwidth=1kB/s",
      "scatter");
  // Half of 100 x 256 values of 2 bytes, there and back.
  EXPECT_NEAR(without - with, 2 * 25.6, 1e-3);
}

TEST(Ablation, BalanceLightensTheStageWithTheHead) {
  const auto [with, without] = ablation(ideal_chip + tiny_llama +
                                            "model.vocab=10240 workload.seq_len=1 workload.batch=1000 "
                                            "mapping.micro_batch=1 mapping.strategy=pipeline mapping.pp=2",
                                        "balance");
  // The head weighs as much as the four layers, of which it otherwise has two beside it.
  EXPECT_NEAR(without / with, 1.5, 0.01);
}

TEST(Ablation, EachOtherOptionalPassEarnsItsPlace) {
  const std::string items = tiny_llama + "engine.choose=first workload.batch=64 workload.seq_len=64 ";
  const std::vector<std::pair<std::string, const char*>> cases{
      {"mapping.strategy=whole-graph system.pe.grid=32x32", "even-pace"},
      {"mapping.strategy=whole-graph system.pe.grid=32x32", "deepen-buffers"},
      {"mapping.strategy=sections system.memory.dram.bandwidth=100TB/s system.memory.dram.attach=pe",
       "even-pace"},
      {"mapping.strategy=sections mapping.level=O3", "deepen-buffers"},
      {"mapping.strategy=static model.norm_place=parallel system.pe.vector.rate.bf16=8FLOP/cycle",
       "overlap-slices"},
      {"mapping.strategy=tiled system.pe.grid=4x4 system.noc.link_bandwidth=1GB/s "
       "mapping.place.activations=sram",
       "multicast"}};
  for (const auto& [keys, pass] : cases) {
    const auto [with, without] = ablation(items + keys, pass);
    EXPECT_GT(without, 1.02 * with) << keys << " " << pass;
  }
}

TEST(Ablation, OnlyAStrategysOwnOptionalPassesCanBeNamed) {
  const auto refusal = [](const std::string& pass) {
    return message_of<InputError>(
        [&] { run_line("mapping.strategy=whole-graph mapping.disable_passes=" + pass); });
  };
  EXPECT_TRUE(mentions(refusal("cut"), {"cannot do without 'cut'", "even-pace", "deepen-buffers"}));
  EXPECT_TRUE(mentions(refusal("[balance,scatter]"), {"has no pass 'scatter'"}));
}

TEST_F(OwnMappings, SavedMeshBringsItsSoftware) {
  const std::string line = tiny_llama + "system=cs2 workload.kind=decode ";
  const std::string file = saved(line + "mapping.strategy=mesh");
  EXPECT_EQ(time_of(line + naming(file)), original.time_s);
}

}  // namespace
}  // namespace dfsim::test
