#include <gmock/gmock.h>
#include <unistd.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>
#include <random>

#include "arch/cost.h"
#include "base/errors.h"
#include "base/yaml.h"
#include "studies/study_file.h"
#include "studies/sweep/sweep_space.h"
#include "studies/workers.h"
#include "tests/support/scenario.h"

namespace dfsim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

SweepSpace space_of(const std::string& yaml) {
  Keys keys;
  overlay(keys, parse_yaml(yaml, "study.yaml"));
  return SweepSpace(keys);
}

/// Each point as its case and values, with spaces between.
std::vector<std::string> points_of(const std::string& yaml) {
  const SweepSpace space = space_of(yaml);
  std::vector<std::string> points;
  for (std::size_t index = 0; index < space.size(); ++index) {
    const SweepSpace::Point point = space.point(index);
    std::string& text = points.emplace_back(point.case_name);
    for (const auto& [key, value] : point.values) text += (text.empty() ? "" : " ") + value;
  }
  return points;
}

TEST(SweepSpace, TheLastAxisChangesFastestAndZippedOnesTogether) {
  EXPECT_THAT(points_of("sweep: {zip: {chips: [1, 2], workload.batch: [3, 4]}, model: {layers: [5, 6]}}"),
              ElementsAre("1 3 5", "1 3 6", "2 4 5", "2 4 6"));
}

TEST(SweepSpace, RangesKeepTheirUnitsAndTheirEnds) {
  EXPECT_THAT(points_of("sweep: {system.clock: {from: 0.8 GHz, to: 1100 MHz, step: 100 MHz}}"),
              ElementsAre("0.8 GHz", "0.9 GHz", "1 GHz", "1.1 GHz"));
  EXPECT_THAT(points_of("sweep: {system.pe.memory: {from: 256 KiB, to: 1 MiB, times: 2}}"),
              ElementsAre("256 KiB", "512 KiB", "1024 KiB"));
  EXPECT_THAT(points_of("sweep: {chips: {from: 1, to: 100, count: 3, scale: log}}"),
              ElementsAre("1", "10", "100"));
  EXPECT_THAT(points_of("sweep: {chips: {from: 1, to: 2, count: 9}}"), ElementsAre("1", "2"));
}

TEST(SweepSpace, AKeyMayEndInTheNameOfARangesPart) {
  EXPECT_THAT(points_of("sweep: {model.experts.count: [4, 8]}"), ElementsAre("4", "8"));
  EXPECT_THAT(points_of("sweep: {system.overhead.step: {from: 1 us, to: 2 us, step: 1 us}}"),
              ElementsAre("1 us", "2 us"));
}

TEST(SweepSpace, CasesKeepTheirNamesAndMayHaveAxesOfTheirOwn) {
  const std::string study = R"(
cases:
  Llama-3:
  Llama-3.1: {model: llama-3.1-8b, sweep: {chips: [4]}}
  plain: {}
sweep: {chips: [1, 2]})";
  EXPECT_THAT(points_of(study), ElementsAre("Llama-3 1", "Llama-3 2", "Llama-3.1 4", "plain 1", "plain 2"));
  EXPECT_FALSE(space_of(study).point(0).keys.has("model.base"));
  EXPECT_EQ(space_of(study).point(2).keys.find("model.base")->text, "llama-3.1-8b");
  EXPECT_THAT(points_of("cases: [{name: A, chips: 2}, {name: B}]"), ElementsAre("A", "B"));
}

TEST(SweepSpace, RandomSamplesFollowTheSeedAndFillTheRangeEvenly) {
  const auto drawn = [](int seed) {
    return points_of("sweep: {random: {samples: 900, chips: {from: 1, to: 3}, seed: " + std::to_string(seed) +
                     "}}");
  };
  const std::vector<std::string> points = drawn(1);
  EXPECT_EQ(points, drawn(1));
  EXPECT_NE(points, drawn(2));
  // Four standard deviations of a third of 900.
  for (const char* chips : {"1", "2", "3"}) EXPECT_NEAR(std::ranges::count(points, chips), 300, 57);
}

TEST(SweepSpace, RejectsWhatIsWrongWithTheWholeStudy) {
  for (const auto& [yaml, message] : std::vector<std::pair<std::string, std::string>>{
           {"chips: 2", "nothing to sweep"},
           {"sweep: [1, 2]", "expected scenario keys"},
           {"sweep:\n  model.layer: [1]",
            "study.yaml:2: model.layer = '1': unknown key. Did you mean 'model.layers'"},
           {"sweep: {batch: [1]}", "Did you mean 'workload.batch'"},
           {"sweep: {chips: []}", "at least one value"},
           {"sweep: {chips: {from: 1, to: 4}}", "one of `step`, `times` and `count`"},
           {"sweep: {chips: {from: 1, to: 4, step: 0}}", "above 0"},
           {"sweep: {chips: {from: 4, to: 1, step: 1}}", "below `from`"},
           {"sweep: {system.pe.grid: {from: 1, to: 4, step: 1}}", "not one number"},
           {"sweep: {system.noc.hop_latency: {from: 1 cycle, to: 4 ns, count: 2}}", "all in cycles"},
           {"sweep: {zip: {chips: [1, 2], model.layers: [1]}}", "as many values"},
           {"sweep: {zip: {chips: [1]}, chips: [2]}", "already sweeps"},
           {"sweep: {random: {chips: [1, 2]}}", "samples is missing"},
           {"sweep: {chips: {from: 1, to: 2000, step: 1}, model.layers: {from: 1, to: 501, step: 1}}",
            "1,002,000 points"},
           {"{sweep: {chips: [1]}, cases: {a: {chips: 2}}}", "would override it"},
           {"cases: {a: {modle: gpt2-small}}", "Did you mean 'model'"},
           {"{sweep: {chips: [1]}, pareto: {time_s: min, within: case}}", "does not vary 'case'"},
           {"{sweep: {chips: [1]}, pareto: [cost]}", "not a metric of a result"}}) {
    const std::string study = yaml;
    EXPECT_THAT([&] { space_of(study); }, testing::ThrowsMessage<InputError>(HasSubstr(message)));
  }
}

TEST(Pareto, EqualsComparingAllPairs) {
  std::mt19937 random(1);
  constexpr std::size_t rows = 200;
  for (const std::size_t width : {1, 2, 3, 4}) {
    std::vector<double> scores(rows * width);
    for (double& score : scores) score = random() % 40 == 0 ? NAN : real(random() % 9);
    const auto beats = [&](std::size_t a, std::size_t b) {
      bool no_worse = true;
      bool better = false;
      for (std::size_t goal = 0; goal < width; ++goal) {
        no_worse = no_worse && scores[a * width + goal] <= scores[b * width + goal];
        better = better || scores[a * width + goal] < scores[b * width + goal];
      }
      return no_worse && better;
    };
    std::vector<bool> expected(rows, true);
    for (std::size_t at = 0; at < scores.size(); ++at) {
      if (std::isnan(scores[at])) expected[at / width] = false;
    }
    for (std::size_t pair = 0; pair < rows * rows; ++pair) {
      if (beats(pair / rows, pair % rows)) expected[pair % rows] = false;
    }
    EXPECT_EQ(pareto_front(scores, width), expected) << width;
  }
}

DesignCost cost_of_line(const std::string& line) {
  const Scenario scenario = test::scenario_of("system=generic " + line);
  return cost_of(scenario.keys, scenario.job.system, scenario.job.chips);
}

TEST(Cost, FollowsTheStatedModel) {
  // A PE has 1.024 TFLOP/s of each unit, 1 MiB, and ports of 256 + 4 x 32 GB/s. A chip has two ring links.
  const double pe = 0.015 + 2 * 1.024 + 0.5 + 0.3 * 0.384;
  const double io = 0.05 * (1000 + 32 + 2 * 50);
  const double die = 256 * pe * std::exp(0.001 * pe) + io;
  const double dies = std::numbers::pi * 150 * 150 / die - std::numbers::pi * 300 / std::sqrt(2 * die);
  const double usd = 10000 / dies * std::exp(0.001 * io) + 500 + 4 * 68.719476736 + 0.5 * 1000 + 2 * 100;
  const DesignCost cost = cost_of_line("chips=4");
  EXPECT_NEAR(cost.area_m2, 4 * die * 1e-6, 1e-12);
  EXPECT_NEAR(cost.usd, 4 * usd, 1e-6);
  EXPECT_NEAR(cost_of_line("chips=4 system.memory.dram.usd_per_gb_s=1").usd, 4 * (usd + 500), 1e-6);
}

TEST(Cost, MoreOfAnythingCostsMore) {
  const double base = cost_of_line("chips=2").usd;
  for (const char* more :
       {"clock=2GHz", "pe.grid=16x17", "pe.memory=2MiB", "pe.memory_bandwidth=512B/cycle",
        "pe.matrix.rate.bf16=2048FLOP/cycle", "pe.vector.rate.fp32=2048FLOP/cycle",
        "noc.link_bandwidth=64B/cycle", "memory.dram.capacity=128GiB", "memory.dram.bandwidth=2TB/s",
        "network.node.bandwidth=100GB/s", "host.bandwidth=64GB/s"}) {
    EXPECT_GT(cost_of_line(std::string("chips=2 system.") + more).usd, base) << more;
  }
  EXPECT_EQ(cost_of_line("chips=2 mapping.pe_budget=16").usd, base);
  double smaller = 0;
  for (int columns = 1; columns <= 4096; columns *= 2)
    EXPECT_GT(cost_of_line("system.pe.grid=" + std::to_string(columns) + "x16").usd,
              std::exchange(smaller, cost_of_line("system.pe.grid=" + std::to_string(columns) + "x16").usd));
}

TEST(Workers, ATaskThatKillsItsWorkerCostsOnlyItself) {
  std::vector<std::optional<std::string>> texts(20, "not heard of");
  const auto task = [](std::size_t index) {
    if (index % 7 == 3) _exit(1);
    return std::string(index * 100'000, 'x');
  };
  stream_from_workers(texts.size(), 3, task, [&](std::size_t index, std::optional<std::string> text) {
    texts[index] = std::move(text);
  });
  for (std::size_t index = 0; index < texts.size(); ++index)
    EXPECT_EQ(texts[index].value_or("?").size(), index % 7 == 3 ? 1 : index * 100'000);
}

TEST(StudyFile, ReadsBackWhatWasWritten) {
  const std::filesystem::path path = testing::TempDir() + "study" + std::to_string(getpid()) + ".h5";
  const Json about{{"a", 1}};
  const Json rows{{{"id", "Größe"}, {"error", 0.25}}, Json::object(), {{"id", 1234567.5}}};
  OutputFile output(path);
  write_study(output, Study::validation, about, {{"id", 7, true}, {"error"}}, rows.size(),
              [&](std::size_t index) { return rows[index]; });
  const hdf5::File file = open_study(path, Study::validation);
  EXPECT_EQ(Json::parse(file.read_text("about").value_or("")), about);
  EXPECT_EQ(read_columns(file),
            (Json{{"id", {"Größe", nullptr, "1234567.5"}}, {"error", {0.25, nullptr, nullptr}}}));
  EXPECT_THROW(open_study(path, Study::sweep), InputError);
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace dfsim
