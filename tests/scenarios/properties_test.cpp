#include <gtest/gtest.h>

#include <random>
#include <tuple>

#include "base/errors.h"
#include "sim/simulate.h"
#include "tests/support/mapped.h"

namespace dfsim::test {
namespace {

/// Draws small valid scenarios. It takes the generator's raw numbers, which all standard libraries share.
class RandomScenario {
 public:
  RandomScenario(std::string strategy, std::string kind, int seed)
      : strategy_(std::move(strategy)), kind_(std::move(kind)), random_(seed) {
    line_ = "system=generic engine.choose=first mapping.strategy=" + strategy_ + " workload.kind=" + kind_;
    draw_system();
    if (kind_ == "matmul") {
      draw_matmul();
    } else {
      draw_transformer();
      draw_mapping();
    }
  }

  const std::string& line() const { return line_; }
  /// The matrix FLOPs that the workload's sizes imply.
  double flops() const { return flops_; }
  /// The bytes of the matrices, which are all weights but for some vectors and tables.
  double matrix_bytes() const { return matrix_bytes_; }
  /// At most those others, and a second copy of a tied table.
  double other_bytes() const { return other_bytes_; }

 private:
  Count set(const std::string& key, const std::vector<Count>& values) {
    const Count value = values[random_() % values.size()];
    line_ += " " + key + "=" + std::to_string(value);
    return value;
  }
  /// Sets the key half of the time.
  void maybe(const std::string& key, const std::vector<std::string>& values) {
    if (random_() % 2 == 0) line_ += " " + key + "=" + values[random_() % values.size()];
  }
  bool has_tp() const { return strategy_ != "whole-graph" && strategy_ != "weight-streaming"; }

  void draw_system() {
    maybe("system.clock", {"850MHz", "1.3GHz"});
    maybe("system.pe.grid", {"23x17", "32x32"});
    maybe("system.pe.memory", {"16KiB", "64KiB"});
    maybe("system.pe.matrix.tile", {"32x32x32", "1x8x16"});
    maybe("system.noc.topology", {"torus", "crossbar"});
    maybe("system.memory.dram.attach", {"pe"});
    maybe("system.memory.dram.duplex", {"true"});
    maybe("system.memory.dram.latency", {"100ns"});
    maybe("system.memory.dram.bandwidth", {"10GB/s", "100TB/s"});
    maybe("system.network.node.topology", {"full", "switch", "mesh", "torus"});
    maybe("system.network.node.size", {"2", "4"});
    for (const std::string overhead : {"kernel", "section", "collective", "step"})
      maybe("system.overhead." + overhead, {"1us"});
    if (strategy_ == "tiled") {
      // Every core is played, so a small grid keeps the unfolded runs short.
      line_ += " mapping.grid=3x2";
      maybe("mapping.kernel", {"tuned"});
    }
    if (strategy_ == "mesh") {
      // Every PE is played in the unfolded runs. The data that do not fit its squares go off the chip.
      line_ += random_() % 2 == 0 ? " mapping.grid=3x3" : " mapping.grid=2x3";
      maybe("system.pe.instruction_start", {"3ns"});
      maybe("software.kernels.exchange_time", {"50ns"});
    }
    maybe("system.faults.slow_chip_share", {"0.3", "0.6"});
    maybe("system.faults.dead_pes", {"[1x1]"});
    maybe("mapping.place.weights", {"dram"});
    maybe("mapping.place.activations", {"dram"});
  }

  void draw_matmul() {
    flops_ = 2;
    for (const std::string extent : {"m", "k", "n"})
      flops_ *= real(set("workload." + extent, {1, 3, 64, 1000}));
    if (has_tp()) set("mapping.tp", {1, 2, 3});
  }

  void draw_transformer() {
    const bool gated = random_() % 2 == 0;
    line_ += gated ? " model=llama-2-7b" : " model=gpt2-small";
    const Count layers = set("model.layers", {4, 5, 8});
    const Count heads = set("model.heads", {2, 4, 6});
    const Count kv_heads = set("model.kv_heads", {1, 2, heads});
    const Count hidden = set("model.hidden", {8 * heads, 32 * heads});
    const Count ffn = set("model.ffn", {48, 250});
    const Count vocab = set("model.vocab", {10, 1001});
    const Count batch = set("workload.batch", {6, 7, 16});
    const Count length = set("workload.seq_len", {1, 7, 64});
    maybe("workload.attention", {"unfused"});

    const Count weights =
        2 * hidden * hidden + 2 * hidden * hidden / heads * kv_heads + (gated ? 3 : 2) * hidden * ffn;
    matrix_bytes_ = 2 * real(layers * weights + (gated ? 2 : 1) * vocab * hidden);
    other_bytes_ = 2 * real(layers * (9 * hidden + ffn) + 2 * hidden + (gated ? 0 : (vocab + 1024) * hidden));
    const auto pass = [&](Count tokens, Count context, Count scored) {
      return real(batch *
                  (layers * tokens * (2 * weights + 4 * context * hidden) + 2 * scored * hidden * vocab));
    };
    if (kind_ == "train") flops_ = 3 * pass(length, length, length);
    if (kind_ == "decode") flops_ = pass(1, length + 1, 1);
    if (kind_ == "prefill" || kind_ == "generate") flops_ = pass(length, length, 1);
    const Count output = kind_ == "generate" ? set("workload.output_len", {1, 2, 12}) : 0;
    for (Count token = 1; token <= output; ++token) flops_ += pass(1, length + token, 1);
  }

  void draw_mapping() {
    set("mapping.dp", {1, 1, 2, 3});
    if (has_tp() && set("mapping.tp", {1, 2, 3, 4}) > 1) maybe("mapping.sequence_parallel", {"true"});
    if (strategy_ != "weight-streaming") set("mapping.pp", {1, 2, 3, 4});
    maybe("mapping.micro_batch", {"1"});
    if (kind_ == "prefill" || kind_ == "generate") maybe("mapping.chunk", {"5", "16"});
    if (kind_ == "train") maybe("mapping.recompute", {"attention", "full"});
    if (kind_ == "train" && has_tp()) {
      maybe("mapping.schedule", {"grouped", "interleaved", "1f1b"});
      maybe("mapping.optimizer", {"sharded", "off-chip"});
    }
    if (strategy_ != "static") maybe("mapping.algorithm", {"ring", "tree", "direct"});
    if (strategy_ == "sections") maybe("mapping.level", {"O0", "O3"});
    if (strategy_ == "kernels" || strategy_ == "tiled") maybe("mapping.dispatch", {"host"});
    if (strategy_ == "whole-graph") maybe("mapping.placement", {"shuffled"});
    if (strategy_ == "whole-graph") maybe("mapping.replicas", {"2"});
  }

  std::string strategy_;
  std::string kind_;
  std::mt19937_64 random_;
  std::string line_;
  double flops_ = 0;
  double matrix_bytes_ = 0;
  double other_bytes_ = 0;
};

class AnyScenario : public testing::TestWithParam<std::tuple<std::string, std::string>> {
 protected:
  /// Calls `check(scenario, result)` for each of the drawn scenarios that fits, which most must.
  template <class Check>
  void for_each_scenario(const Check& check) const {
    constexpr int scenarios = 12;
    int fitting = 0;
    for (int seed = 0; seed < scenarios; ++seed) {
      const auto& [strategy, kind] = GetParam();
      const RandomScenario scenario(strategy, kind,
                                    static_cast<int>(100 * strategy.size() + 1000 * kind.size()) + seed);
      SCOPED_TRACE("dfsim run " + scenario.line());
      const Result result = run(scenario_of(scenario.line()), {.advise = false});
      if (result.refusal) continue;
      ++fitting;
      check(scenario, result);
    }
    EXPECT_GT(fitting, scenarios / 2);
  }

  static bool generates() { return std::get<1>(GetParam()) == "generate"; }
};

INSTANTIATE_TEST_SUITE_P(Seeded, AnyScenario,
                         testing::Combine(testing::Values("whole-graph", "weight-streaming", "sections",
                                                          "pipeline", "static", "tiled", "kernels", "mesh"),
                                          testing::Values("train", "prefill", "decode", "generate",
                                                          "matmul")));

TEST_P(AnyScenario, KeepsItsBoundsFlopsAndCapacities) {
  for_each_scenario([](const RandomScenario& scenario, const Result& result) {
    EXPECT_GE(result.metrics.time_s, result.metrics.bound_s);
    EXPECT_GE(result.metrics.time_s, result.hardware_bound.real());
    EXPECT_EQ(result.flops.real(), scenario.flops());
    for (const auto& [tier, bytes] : result.metrics.peak_bytes)
      EXPECT_LE(bytes, result.scenario.job.system.capacity(tier).real());
  });
}

TEST_P(AnyScenario, RepeatsExactlyAndFoldsToTheSameResult) {
  for_each_scenario([](const RandomScenario& scenario, const Result& result) {
    const Metrics& folded = result.metrics;
    const Metrics again = run_line(scenario.line()).metrics;
    EXPECT_EQ(again.time_by_cause, folded.time_by_cause);
    EXPECT_EQ(again.events, folded.events);

    const Metrics unfolded = run_line(scenario.line() + " engine.fold=false").metrics;
    const double tolerance = generates() ? 1e-3 : 1e-9;
    EXPECT_NEAR(folded.time_s, unfolded.time_s, tolerance * unfolded.time_s);
    EXPECT_NEAR(folded.moved_bytes.at(0), unfolded.moved_bytes.at(0), tolerance * unfolded.moved_bytes.at(0));
    EXPECT_EQ(folded.transfers, unfolded.transfers);
    EXPECT_EQ(folded.peak_bytes, unfolded.peak_bytes);
  });
}

TEST_P(AnyScenario, KeepsEachByteOfTheWeightsSomewhere) {
  for_each_scenario([](const RandomScenario& scenario, const Result& /*result*/) {
    if (scenario.matrix_bytes() == 0) return;
    const Mapped mapped(scenario.line());
    const Settings& settings = mapped.mapping.settings;
    double kept = 0;
    for (const Resident& resident : mapped.mapping.residents)
      kept += resident.what == "weights" ? resident.bytes.real() / real(settings.replicas) : 0;
    // One chip of each stage is listed, and its share is the fullest.
    EXPECT_GE(kept * real(settings.tp), scenario.matrix_bytes());
    EXPECT_LE(kept, scenario.matrix_bytes() + scenario.other_bytes());
  });
}

TEST(SteadyState, KernelsThatShareAChannelKeepItBusyForAWholeRound) {
  const Metrics metrics =
      run_line(
          "system=generic software=bare mapping.strategy=whole-graph workload.kind=decode model=gpt2-small "
          "model.layers=2 "
          "model.heads=4 model.hidden=128 model.ffn=1 model.vocab=1 workload.seq_len=1 workload.batch=16 "
          "mapping.micro_batch=1 mapping.place.weights=dram")
          .metrics;
  // Each sequence reads the attention matrices of both layers, at 1 TB/s, and little else.
  const double reads = 16 * 2 * 4 * 128 * 128 * 2 / 1e12;
  EXPECT_NEAR(metrics.time_s / reads, 1.03, 0.03);
}

/// No group of PEs has more tasks at once than it has ports, of which each replica has one.
void expect_no_overlap(const Program& program, const Timeline& timeline) {
  std::map<std::pair<ResourceId, Count>, std::map<Ticks, Count>> changes;
  for (const Span& span : timeline.tasks) {
    std::map<Ticks, Count>& unit = changes[{program.tasks[span.id].resource, span.chip}];
    ++unit[span.start];
    --unit[span.end];
  }
  for (const auto& [unit, by_time] : changes) {
    const Resource& resource = program.resources[unit.first];
    Count running = 0;
    for (const auto& [time, change] : by_time) ASSERT_LE(running += change, resource.ports) << resource.name;
  }
}

TEST_P(AnyScenario, PlaysAllItsFlopsAndNoUnitTwiceAtOnce) {
  for_each_scenario([](const RandomScenario& scenario, const Result& /*result*/) {
    // Of generate, this plays the prefill.
    Mapped mapped(scenario.line());

    const Program& program = mapped.lowered();
    const Outcome outcome = simulate(program, {.fold = false, .record = true});
    expect_no_overlap(program, outcome.timeline);
    // Each chip does the fullest share, so uneven shares add work.
    EXPECT_GE(outcome.totals.model_flops, generates() ? 1 : scenario.flops() * (1 - 1e-9));
  });
}

}  // namespace
}  // namespace dfsim::test
