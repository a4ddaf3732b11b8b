#include "studies/search/search.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>

#include "base/errors.h"
#include "mapping/lowering/schedule.h"
#include "studies/search/search_variant.h"
#include "tests/support/scenario.h"

namespace dfsim {
namespace {

using testing::HasSubstr;

Keys keys_of(const std::string& line) {
  std::vector<std::string> words;
  for (const std::string_view word : split(line, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return load_keys(words);
}

Json search_line(const std::string& line, int workers = 1) {
  return search(keys_of(line), {.workers = workers});
}

/// Every combination of one word from each list.
std::vector<std::string> combinations(const std::vector<std::vector<std::string>>& lists) {
  std::vector<std::string> lines{""};
  for (const std::vector<std::string>& words : lists) {
    std::vector<std::string> longer;
    for (const std::string& line : lines) {
      for (const std::string& word : words) longer.push_back(fmt::format("{} {}", line, word));
    }
    lines = std::move(longer);
  }
  return lines;
}

std::vector<std::string> each(const std::string& key, const std::vector<std::string>& values) {
  std::vector<std::string> words;
  words.reserve(values.size());
  for (const std::string& value : values)
    words.push_back(value.empty() ? "" : fmt::format("{}={}", key, value));
  return words;
}

/// The results of all lines that run, made without the search's own enumeration.
std::vector<Json> exhaust(const std::string& scenario, const std::vector<std::vector<std::string>>& lists) {
  std::vector<Json> results;
  for (const std::string& line : combinations(lists)) {
    if (Json result = answer(keys_of(scenario + line + " engine.choose=first")); result["status"] == "ok")
      results.push_back(std::move(result));
  }
  return results;
}

double least(const std::vector<Json>& results, const char* key) {
  double best = INFINITY;
  for (const Json& result : results) best = std::min(best, result[key].get<double>());
  return best;
}

const std::string small_training =
    "system=generic software=bare mapping.strategy=kernels model=gpt2-small model.layers=4 "
    "workload.kind=train "
    "workload.seq_len=256 "
    "workload.batch=4 ";
const std::string powered = " system.power={idle:\t50W,flop:\t1pJ} ";
const std::vector<std::string> two_chips{"mapping.dp=2", "mapping.tp=2", "mapping.pp=2"};

std::vector<std::vector<std::string>> training_choices() {
  return {
      two_chips,
      each("mapping.micro_batch", {"1", "2", "4"}),
      each("mapping.recompute", {"none", "attention", "full"}),
      each("mapping.optimizer", {"resident", "sharded"}),
      {"", "mapping.sequence_parallel=true", "mapping.virtual_stages=2", "mapping.layers_per_stage=[0,4]",
       "mapping.layers_per_stage=[1,3]", "mapping.layers_per_stage=[3,1]", "mapping.layers_per_stage=[4,0]"}};
}

TEST(Search, EqualsExhaustiveSimulationForTimeAndEnergy) {
  const std::string scenario = small_training + powered + "chips=2 system.network.node.bandwidth=5GB/s";
  const std::vector<Json> all = exhaust(scenario, training_choices());
  ASSERT_GT(all.size(), 100);
  const Json fastest = search_line(scenario);
  EXPECT_EQ(fastest["time_s"], least(all, "time_s"));
  EXPECT_LT(fastest["search"]["simulated"], fastest["search"]["candidates"]);
  EXPECT_EQ(search_line(scenario + " search.objective=energy_j")["energy_j"], least(all, "energy_j"));
}

TEST(Search, EqualsExhaustiveSimulationWhereMemoryIsShort) {
  const std::string scenario =
      small_training + "chips=2 workload.seq_len=1024 system.memory.dram.capacity=1.15GB";
  const std::vector<Json> all = exhaust(scenario, training_choices());
  ASSERT_THAT(all.size(), testing::AllOf(testing::Gt(0), testing::Lt(100)));
  EXPECT_EQ(search_line(scenario)["time_s"], least(all, "time_s"));
}

/// Pruning changes neither the best nor the runners-up.
class Pruning : public testing::TestWithParam<const char*> {};

TEST_P(Pruning, ChangesNothingOnEachVendor) {
  const auto ranking = [](const Json& found) {
    std::vector<double> times{found["time_s"]};
    for (const Json& result : found["runners_up"]) times.push_back(result["time_s"]);
    return times;
  };
  const std::string scenario = std::string("model.layers=4 workload.seq_len=128 ") + GetParam();
  const Json pruned = search_line(scenario);
  const Json whole = search_line(scenario + " search.prune=false");
  EXPECT_EQ(ranking(pruned), ranking(whole));
  EXPECT_LT(pruned["search"]["simulated"], whole["search"]["simulated"]);
  EXPECT_FALSE(pruned.contains("notes")) << pruned["notes"];
}

INSTANTIATE_TEST_SUITE_P(
    Search, Pruning,
    testing::Values("system=cs2 chips=2 workload.kind=train workload.batch=16",
                    "system=sn40l chips=2 workload.seq_len=1024 workload.batch=4",
                    "system=gc200 chips=3 workload.kind=train workload.batch=6",
                    "system=wormhole-n300 chips=2 model.vocab=1024 workload.kind=decode workload.batch=4",
                    "system=h100 chips=2 workload.kind=generate workload.batch=4 workload.output_len=4"));

TEST(Search, CoversExperts) {
  const std::string scenario =
      "system=generic mapping.strategy=kernels model=mixtral-8x7b model.layers=1 chips=4 mapping.pp=1 "
      "workload.kind=decode workload.batch=32";
  const std::vector<Json> all =
      exhaust(scenario, {each("mapping.tp", {"1", "2", "4"}), each("mapping.ep", {"1", "2", "4"}),
                         each("mapping.micro_batch", {"1", "2", "4", "8", "16", "32"})});
  const Json found = search_line(scenario + " search.runners_up=100");
  EXPECT_EQ(found["time_s"], least(all, "time_s"));
  EXPECT_EQ(found["search"]["simulated"], all.size());
}

TEST(Search, TriesEveryStrategyOnANewDesign) {
  const std::string scenario = "system=generic model=gpt2-small model.layers=2 workload.seq_len=128";
  std::vector<std::string> choices{"mapping.strategy=sections mapping.level=O0",
                                   "mapping.strategy=sections mapping.level=O3"};
  for (const Strategy& strategy : strategies())
    choices.push_back(fmt::format("mapping.strategy={}", strategy.name));
  EXPECT_LE(search_line(scenario)["time_s"], least(exhaust(scenario, {choices}), "time_s"));
}

TEST(Search, KeepsAVendorsSystemToItsOwnStrategies) {
  const Json found = search_line("system=h100 model.layers=2 workload.batch=2 search.runners_up=100");
  EXPECT_EQ(found["search"]["divisions"], 1);
  EXPECT_EQ(found["mapping"]["strategy"], "kernels");
}

TEST(Search, TradesBatchAgainstALeastRateAUser) {
  const std::string scenario =
      "system=generic mapping.strategy=kernels model=llama-3.2-1b workload.kind=decode chips=2";
  const std::vector<Json> all =
      exhaust(scenario, {two_chips, each("workload.batch", {"2", "16", "128"}),
                         each("mapping.micro_batch", {"1", "2", "4", "8", "16", "32", "64", "128"})});
  double best = 0;
  double unlimited = 0;
  for (const Json& result : all) {
    unlimited = std::max(unlimited, result["tokens_per_s"].get<double>());
    if (result["tokens_per_s_per_user"] >= 450) best = std::max(best, result["tokens_per_s"].get<double>());
  }
  ASSERT_LT(best, unlimited);
  const Json found = search_line(
      scenario + " search.over.workload.batch=[2,16,128] search.limits.tokens_per_s_per_user=450");
  EXPECT_EQ(found["tokens_per_s"], best);
}

TEST(Search, FindsTheFewestChipsThatHoldAModel) {
  // 70.6 G weights of 2 bytes are 141 GB, which is more than two chips of 64 GiB hold, and less than three.
  const Json found = search_line(
      "system=generic mapping.strategy=kernels model=llama-3.1-70b workload.kind=decode "
      "search.objective=chips search.limits.chips=64");
  EXPECT_EQ(found["chips"], 3);
  EXPECT_EQ(found["mapping"]["pp"], 3);
}

TEST(Search, ItsArgumentsRunTheSameMapping) {
  const std::string scenario = small_training + "search.limits.chips=4 ";
  const Json found = search_line(scenario);
  ASSERT_EQ(found["runners_up"].size(), 4);
  double previous = found["time_s"];
  for (const Json& result : found["runners_up"]) {
    EXPECT_GE(result["time_s"], std::exchange(previous, result["time_s"].get<double>()));
    const std::vector<std::string> arguments = result["arguments"];
    EXPECT_EQ(test::time_of(fmt::format("{}{}", small_training, fmt::join(arguments, " "))),
              result["time_s"]);
  }
}

TEST(Search, IsTheSameWithAnyNumberOfWorkers) {
  EXPECT_EQ(search_line(small_training + "chips=4", 1), search_line(small_training + "chips=4", 3));
}

TEST(Search, SaysWhyThereIsNoAnswer) {
  EXPECT_THAT(search_line("system=generic model=llama-3.1-70b")["reason"].get<std::string>(),
              HasSubstr("dram on chip 0 needs"));
  const Json slow = search_line(small_training + "search.limits.time_s=1us");
  EXPECT_EQ(slow["status"], "does_not_fit");
  EXPECT_THAT(slow["reason"].get<std::string>(), HasSubstr("time_s of at most 1e-06"));
}

TEST(Search, SpendsNoBudgetOnMoreStagesThanLayers) {
  const Json found = search_line(small_training + "chips=48");
  EXPECT_EQ(found["search"]["tried"], found["search"]["simulated"]);
  EXPECT_THAT([] { search_line(small_training + "chips=8 mapping.pp=8"); },
              testing::ThrowsMessage<InputError>(HasSubstr("more than the 4 layers")));
}

TEST(Search, FindsThePipelineThatHasAStageForEachLayerAndEachEnd) {
  const std::string scenario = small_training + "model.layers=126 chips=128 mapping.pp=128";
  std::string split = " mapping.layers_per_stage=[0,";
  for (int layer = 0; layer < 126; ++layer) split += "1,";
  EXPECT_EQ(search_line(scenario)["time_s"].get<double>(),
            search_line(scenario + split + "0]")["time_s"].get<double>());
}

TEST(Search, SaysWhenItsBudgetStopsIt) {
  const Json found = search_line(small_training + "chips=4 search.budget=3");
  EXPECT_EQ(found["search"]["tried"], 3);
  EXPECT_EQ(found["search"]["complete"], false);
}

TEST(Search, RejectsBadKeys) {
  for (const auto& [keys, message] : std::vector<std::pair<std::string, std::string>>{
           {"search.objective=token_per_s", "Did you mean 'tokens_per_s'"},
           {"search.objectiv=time_s", "search.objective"},
           {"search.objective=energy_j", "system.power.idle"},
           {"search.limits.ttft_s=3GB", "expected a time"},
           {"search.over.workload.bach=[1,2]", "workload.batch"},
           {"chips=4 mapping.tp=5", "dp x tp x pp"},
           {"mapping.level=O3", "does not use this key"}}) {
    const std::string line = small_training + keys;
    EXPECT_THAT([&] { search_line(line); }, testing::ThrowsMessage<InputError>(HasSubstr(message)));
  }
}

/// No candidate runs faster than its bound, and none that the bound rules out runs at all.
class Bounds : public testing::TestWithParam<const char*> {};

TEST_P(Bounds, HoldForEveryCandidate) {
  Variant variant(keys_of(GetParam()), {});
  const Scenario& scenario = variant.scenario();
  int ran = 0;
  double tightest = 0;
  for (const Parallelism& ways : parallelisms_to_search(scenario, strategy_of(scenario), {}, 0)) {
    const Choices choices = variant.choices(strategy_of(scenario), ways);
    for (std::size_t setup = 0; setup < choices.setups(); ++setup) {
      std::vector<LeastTime> bounds = variant.least_times(choices, setup, variant.least_time(ways));
      for (std::size_t staging = setup % 3; staging < bounds.size(); staging += 3) {
        Keys keys = variant.keys();
        keys.merge(choices.keys_of(setup, choices.stagings()[staging]));
        keys.set("engine.choose", "first");
        const Json result = answer(keys);
        ASSERT_NE(result["status"], "failed") << result;
        if (result["status"] != "ok") continue;
        while (bounds[staging].next != LeastTime::Next::nothing)
          bounds[staging] = variant.tighten(choices, setup, choices.stagings()[staging], bounds[staging]);
        const double share = variant.total(bounds[staging]) / result["time_s"].get<double>();
        ASSERT_LE(share, 1 + 1e-9) << result["mapping"];
        tightest = std::max(tightest, share);
        ++ran;
      }
    }
  }
  EXPECT_GT(ran, 5);
  EXPECT_GT(tightest, strategy_of(scenario).serial_layers ? 0.7 : 0);
}

INSTANTIATE_TEST_SUITE_P(
    Search, Bounds,
    testing::Values(
        "system=generic chips=4 model.layers=8 workload.kind=train "
        "workload.batch=8 system.memory.dram.capacity=2GB",
        "system=generic chips=6 model.layers=7 workload.kind=train "
        "workload.batch=5 system.network.node.topology=mesh",
        "system=generic chips=4 model=llama-3.2-1b workload.kind=decode "
        "workload.batch=8 system.faults.slow_chips=[0]",
        "system=generic chips=4 model=llama-3.2-1b model.layers=5 "
        "workload.kind=generate workload.batch=2 workload.output_len=4",
        "system=generic chips=4 model=mixtral-8x7b model.layers=2 "
        "workload.kind=train workload.batch=4 workload.seq_len=256",
        "system=generic chips=4 model=bert-base workload.batch=4",
        "system=generic chips=4 model.layers=4 workload.kind=train workload.batch=4 mapping.cp=2",
        // Whole weights and their state would not fit.
        "system=generic chips=8 model.layers=4 workload.kind=train workload.batch=16 workload.seq_len=64 "
        "mapping.fsdp=4 system.memory.dram.capacity=900MB system.pe.memory=64KiB",
        "system=generic software=ideal chips=4 model.layers=4 workload.kind=train workload.batch=8 "
        "workload.seq_len=256 mapping.strategy=kernels",
        // Each stage's SRAM keeps more of its weights, the longer the pipeline is.
        "system=generic software=ideal chips=4 model=llama-3.2-1b model.layers=4 model.vocab=1024 "
        "workload.kind=decode workload.batch=4 mapping.strategy=kernels",
        "system=generic chips=2 model.layers=4 workload.kind=train "
        "workload.batch=2 mapping.strategy=sections",
        "system=generic chips=4 model.layers=4 workload.kind=decode "
        "workload.batch=4 mapping.strategy=static",
        "system=groqchip chips=12 model.layers=3 workload.batch=4 workload.seq_len=512",
        "system=groqchip chips=16 model.layers=4 workload.kind=decode workload.batch=8",
        "system=generic chips=6 model.layers=3 workload.kind=train workload.batch=6 workload.seq_len=64 "
        "system.network.node={size:\t2,topology:\tfull} system.network.cluster.bandwidth=1GB/s",
        "system=gc200 chips=4 model.layers=5 workload.kind=train workload.batch=4 workload.seq_len=256",
        "system=gc200 chips=4 model.layers=5 workload.kind=generate workload.batch=4 workload.output_len=2",
        "system=sn40l chips=4 model.layers=5 workload.kind=decode workload.batch=4",
        "system=sn30 chips=2 model.layers=4 workload.kind=train workload.batch=2",
        "system=wormhole-n300 chips=2 model.layers=3 model.vocab=1024 workload.kind=decode workload.batch=4",
        "system=cs2 chips=2 model.layers=2 workload.kind=train workload.batch=4 workload.seq_len=256"));

TEST(Search, KeepsCpAndFsdpWithinALimitOnChips) {
  const Json found = search_line(small_training + "mapping.cp=2 mapping.fsdp=2 search.limits.chips=7");
  // Each tp group of a stage comes four times, so only dp 2, tp 1 and pp 1 are left.
  EXPECT_EQ(found["search"]["divisions"], 1);
  EXPECT_EQ(found["chips"], 4);
}

TEST(Search, SurvivesAStrategyThatBeatsItsBounds) {
  // Its layers are faster in a pipeline than outside one, though it says that they are not.
  Strategy cheat = *std::ranges::find(strategies(), "kernels", &Strategy::name);
  cheat.name = "cheat";
  cheat.lower = [](ProgramBuilder& builder) {
    const auto lower_ops = [&, launch = kernel_by_kernel(builder)](Thread& thread, const Block& ops) {
      if (builder.mapping().settings.pp == 1) thread.idle(10'000'000'000);
      launch(thread, ops);
    };
    return schedule_pipeline(builder, StageLowering(builder, lower_ops, {}).run());
  };
  add_strategy(cheat);
  const std::string scenario = small_training + "mapping.strategy=cheat chips=2";
  const Json found = search_line(scenario);
  const Json unpruned = search_line(scenario + " search.prune=false");

  EXPECT_EQ(found["time_s"], unpruned["time_s"]);
  EXPECT_THAT(found["notes"].dump(), HasSubstr("beat its bound"));
}

}  // namespace
}  // namespace dfsim
