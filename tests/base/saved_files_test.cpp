#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "arch/read_system.h"
#include "arch/system_schema.h"
#include "base/encoding.h"
#include "base/errors.h"
#include "base/yaml.h"
#include "scenarios/result_json.h"
#include "studies/validation/table.h"
#include "tests/support/files.h"
#include "tests/support/messages.h"
#include "tests/support/scenario.h"

namespace dfsim::test {
namespace {

std::string replaced(std::string text, std::string_view old, std::string_view replacement) {
  EXPECT_NE(text.find(old), std::string::npos) << old;
  replace_all(text, old, replacement);
  return text;
}

/// Of ASCII.
std::string in_utf16(std::string_view text) {
  std::string bytes = "\xFF\xFE";
  for (const char letter : text) bytes += {letter, '\0'};
  return bytes;
}

std::vector<std::string> as_editors_save(const std::string& text) {
  return {"\uFEFF" + text,
          replaced(text, "\n", "\r\n"),
          replaced(text, "\n", "\r"),
          replaced(text, " ", "\u00A0"),
          replaced(text, "\n", "  \n\n"),
          in_utf16(replaced(text, "\n", "\r\n")),
          text.substr(0, text.size() - 1)};
}

class SavedFiles : public testing::Test {
 protected:
  std::string result_of(const std::string& scenario) const {
    return to_json(run(read_scenario(load_keys({folder.write("my.yaml", scenario).string()})))).dump();
  }
  std::string refusal_of(const std::string& scenario) const {
    return message_of<InputError>([&] { result_of(scenario); });
  }

  Folder folder;
};

const std::string clean_scenario = R"(system:
  base: generic
  clock: 1.2 GHz
  pe: {grid: 8x8, memory: 1536 KiB, overlaps_noc: false}
  noc: {efficiency: 0.85}
  memory: {dram: {bandwidth: 900 GB/s}}
chips: 2
model: {base: gpt2-small, layers: 2}
workload:
  kind: decode
  batch: 1000
  precision: bf16
mapping: {strategy: kernels, layers_per_stage: [1, 1], place: {weights: dram}}
)";

TEST_F(SavedFiles, ScenarioGivesTheSameResultHoweverItIsSaved) {
  const std::string expected = result_of(clean_scenario);
  for (const std::string& text : as_editors_save(clean_scenario))
    EXPECT_EQ(result_of(text), expected) << text;
}

TEST_F(SavedFiles, ScenarioGivesTheSameResultHoweverItIsSpelt) {
  const std::string expected = result_of(clean_scenario);
  const std::vector<std::pair<std::string, std::string>> spellings{
      {"generic", "Generic"},
      {"workload:", "Workload:   # what is run"},
      {"system:", "---\nsystem:"},
      {"decode", "DECODE"},
      {"bf16", "\" BF16 \""},
      {"kernels", "Kernels"},
      {"weights: dram", "Weights: DRAM"},
      {"1.2 GHz", "1.2ghz"},
      {"1.2 GHz", "1.2e9 Hz"},
      {"1.2 GHz", "{Value: 1.2 GHz, Source: the brief}"},
      {"1536 KiB", "1 536 KIB"},
      {"900 GB/s", "900 GB / S"},
      {"900 GB/s", "900 GBps"},
      {"900 GB/s", "7200 Gbps"},
      {"8x8", "8 x 8"},
      {"8x8", "8 × 8"},
      {"8x8", "[8, 8]"},
      {"false", "No"},
      {"0.85", "85 %"},
      {"1000", "1e3"},
      {"1000", "1_000"},
      {"1000", "1000.0"},
      {"chips: 2", "chips: 2.0"},
      {"[1, 1]", "[&one 1, *one]"},
      {"model: {base: gpt2-small, layers: 2}", "model: gpt2-small\nmodel.layers: 2"},
      {"model: {base: gpt2-small,", "x-small: &small {base: gpt2-small, layers: 9}\nmodel: {<<: *small,"}};
  for (const auto& [usual, other] : spellings)
    EXPECT_EQ(result_of(replaced(clean_scenario, usual, other)), expected) << other;
}

TEST_F(SavedFiles, SystemConfigAndNocTraceAreTheSameHoweverTheyAreSaved) {
  for (const std::string& text : as_editors_save("base: generic\nclock: 2 GHz\n"))
    EXPECT_EQ(scenario_of("system=" + folder.write("chip.yaml", text).string()).job.system.clock.real(), 2e9);
  for (const std::string& text : as_editors_save("{\"model_type\": \"llama\",\n \"num_hidden_layers\": 3}\n"))
    EXPECT_EQ(scenario_of("model=" + folder.write("config.json", text).string()).job.workload.model()->layers,
              3);
  const std::string trace = R"([{"type": "READ", "timestamp": 5, "sx": 1, "sy": 1, "dx": 2, "dy": 1,
    "num_bytes": 64}]
)";
  for (const std::string& text : as_editors_save(trace)) {
    const Scenario scenario =
        scenario_of("workload.kind=traffic workload.file=" + folder.write("noc.json", text).string());
    EXPECT_EQ(scenario.job.workload.as<NocTraffic>()->recorded.at(0).bytes.real(), 64);
  }
}

TEST_F(SavedFiles, SlipThatIsValidYamlIsRefusedWithItsCause) {
  EXPECT_TRUE(
      mentions(refusal_of("workload: {kind: train, batch:256}"), {"my.yaml:1", "batch:256", "a space"}));
  EXPECT_TRUE(mentions(refusal_of("workload: {batch: 1,024}"), {"024", "comma"}));
  EXPECT_TRUE(mentions(refusal_of("workload:\n  batch: 1,024"), {"my.yaml:2", "decimals or thousands"}));
  EXPECT_TRUE(mentions(refusal_of("system:\n  memory:\n  # dram: ...\nchips: 1"), {"my.yaml:2", "no value"}));
  EXPECT_TRUE(mentions(refusal_of("mapping:\n  layers_per_stage:\n  - 6\n  -\n"), {"my.yaml:2", "gap"}));
  EXPECT_TRUE(mentions(refusal_of("system.clock: {value: 1 GHz, value: 2 GHz}"), {"second 'value'"}));
  EXPECT_TRUE(mentions(refusal_of("system.description: \"mine\nchips: 4\n"), {"quote is never closed"}));
  EXPECT_TRUE(mentions(refusal_of("chips: 1\n---\nchips: 2\n"), {"my.yaml:3", "one YAML document"}));
  EXPECT_TRUE(mentions(refusal_of("# nothing yet\n"), {"my.yaml", "empty"}));
}

TEST_F(SavedFiles, BrokenYamlIsRefusedWithItsCause) {
  EXPECT_TRUE(mentions(refusal_of("workload:\n\tbatch: 2\n"), {"my.yaml:2", "tab"}));
  EXPECT_TRUE(mentions(refusal_of("workload: {batch: 2\n"), {"my.yaml:1", "closing }"}));
  EXPECT_TRUE(mentions(refusal_of("```yaml\nchips: 1\n```\n"), {"my.yaml:1", "```yaml"}));
  EXPECT_TRUE(mentions(refusal_of(", chips: 1\n"), {"my.yaml:1", "comma"}));
  EXPECT_TRUE(mentions(refusal_of("a: &a [*a]\n"), {"my.yaml:1", "its own anchor"}));
  EXPECT_TRUE(mentions(refusal_of(std::string("PK\3\4\0\0", 6)), {"my.yaml", "not a text file"}));
  EXPECT_TRUE(mentions(refusal_of(R"(system.name: "a\e[2J")"), {"my.yaml:1", "control character"}));
}

TEST_F(SavedFiles, FileOfAnotherKindIsToldWhereItGoes) {
  EXPECT_TRUE(mentions(refusal_of("base: cs2\nclock: 1 GHz\n"), {"system=FILE"}));
  EXPECT_TRUE(mentions(refusal_of(R"({"vocab_size": 9, "model_type": "llama"})"), {"model=FILE"}));
}

TEST_F(SavedFiles, MisspeltNameOfOnesOwnIsRefused) {
  EXPECT_TRUE(mentions(refusal_of("system.network.nodes.bandwidth: 1 GB/s"), {"Did you mean 'node'?"}));
  EXPECT_TRUE(mentions(refusal_of("system.memory.drm.bandwidth: 1 GB/s"), {"Did you mean 'dram'?"}));
  EXPECT_TRUE(mentions(refusal_of("system.network.rack.bandwidth: 1 GB/s"), {"never be used", "cluster"}));
  EXPECT_TRUE(mentions(refusal_of("system.memory.drm: null"), {"Did you mean 'dram'?"}));
  EXPECT_TRUE(mentions(refusal_of("workload.btach: null"), {"Did you mean 'workload.batch'?"}));
  folder.write("chip.yaml", "base: generic\nmemory: {hbm: null}\n");
  EXPECT_TRUE(mentions(refusal_of("system: chip.yaml"), {"chip.yaml:2", "nothing of that name", "dram"}));
}

TEST_F(SavedFiles, NullTakesAwayWhatTheFileItselfGave) {
  const std::string file =
      folder.write("my.yaml", "system.memory.hbm: {capacity: 1 GB, bandwidth: 9 TB/s}").string();
  EXPECT_EQ(scenario_of(file).job.system.tiers.size(), 2);
  EXPECT_EQ(scenario_of(file + " system.memory.hbm=null").job.system.tiers.size(), 1);
  const Scenario bare = scenario_of(file + " system=null model=null");
  EXPECT_EQ(bare.job.system.tiers.size(), 1);
  EXPECT_EQ(bare.job.workload.model()->name, "gpt2-small");
}

TEST_F(SavedFiles, KeyInTheWrongPlaceIsToldTheRightOne) {
  EXPECT_TRUE(mentions(refusal_of("model.seq_len: 8"), {"Did you mean 'workload.seq_len'?"}));
  EXPECT_TRUE(mentions(refusal_of("system.pe.clock: 1 GHz"), {"Did you mean 'system.clock'?"}));
  EXPECT_TRUE(mentions(refusal_of("workload.batch_size: 8"), {"Did you mean 'workload.batch'?"}));
  EXPECT_TRUE(mentions(refusal_of("system.clock.max: 1 GHz"), {"system.clock takes a value"}));
}

TEST_F(SavedFiles, RangeOfAParameterIsChecked) {
  EXPECT_TRUE(mentions(refusal_of("system.clock: {value: 1 GHz, estimate: [1, 2]}"),
                       {"range of system.clock", "unit"}));
  EXPECT_TRUE(
      mentions(refusal_of("system.clock: {value: 1 GHz, estimate: [2 GHz, 1 GHz]}"), {"[low, high]"}));
}

TEST(Spelling, PresetsAreSpeltAsUsual) {
  // Otherwise the replay of a trace would count as a changed system.
  for (const std::string_view name : system_catalog().names()) {
    const Keys preset = system_catalog().resolve(std::string(name));
    Keys replayed = parse_yaml(to_yaml(preset), "trace");
    respell(replayed, system_schema());
    for (const Entry& entry : preset) {
      const Entry& other = *replayed.find(entry.key);
      EXPECT_TRUE(entry.items ? entry.items == other.items : entry.text == other.text)
          << name << ": " << entry.key;
    }
  }
}

TEST(Spelling, ListingKeepsItsKeysAsTyped) {
  const Keys keys = Listing{"graph.yaml", "ops: {MatMul_1: {kind: matmul}}"}.parse();
  EXPECT_EQ(keys.find("ops.matmul_1.kind")->note, "ops.MatMul_1.kind");
}

TEST(Spelling, UnitWithTwoReadingsIsRefused) {
  for (const char* text : {"1 gb/s", "1 gbps", "1 GBPS", "1,5 GB/s", "1,024 GB/s"})
    EXPECT_THROW(parse_quantity(text, Dimension::bandwidth), InputError) << text;
  EXPECT_EQ(parse_quantity("8 Gb/s", Dimension::bandwidth), 1e9);
  EXPECT_EQ(parse_quantity("1,048,576 B/s", Dimension::bandwidth), 1048576);
  EXPECT_THROW(parse_quantity("1e308 PB", Dimension::bytes), InputError);
}

TEST(Spelling, MessageShowsWhatATerminalWouldHide) {
  EXPECT_EQ(excerpt("2 \xB5s \x1B[2J é"), "2 \\xb5s \\x1b[2J é");
  EXPECT_EQ(excerpt("\xF0\x9F"), "\\xf0\\x9f");
}

using Rows = std::vector<std::vector<std::string>>;

Rows rows_of(const std::string& text) {
  Rows rows;
  for (const Table::Row& row : parse_table(text, "t.csv", "metric", {"id"}).rows) rows.push_back(row.cells);
  return rows;
}

TEST(SavedTable, IsTheSameFromAnySpreadsheet) {
  const Rows expected{{"1.100", "time_s", "0.25", "1.125 GHz", "4096"}, {"b", "flops", "1234567.5"}};
  const std::string clean =
      "id,metric,value,clock,m\n1.100,time_s,0.25,1.125 GHz,4096\nb,flops,1234567.5,,\n";
  std::vector<std::string> tables = as_editors_save(clean);
  tables.insert(
      tables.end(),
      {replaced(clean, ",", "\t"), replaced(clean, ",", ";"), replaced(clean, ",", " , "),
       "Our runs,,\n,,,\n" + replaced(clean, "\nb", "\n,,,,\n# a note\nid,metric,value,clock,m\nb"),
       "sep=;\nID;Metric;Value;clock;m\n1.100;\"time_s\";0,25;1,125 GHz;4.096\nb;flops;1.234.567,5;;\n",
       "id\tmetric\tvalue\tclock\tm\n1.100\ttime_s\t0,25\t1.125 GHz\t4.096\nb\tflops\t1234567,5\n",
       "id,metric,value,clock,m\n1.100,time_s,0.25,1.125 GHz,\"4,096\"\nb,flops,\"1,234,567.5\"\n"});
  for (const std::string& table : tables) EXPECT_EQ(rows_of(table), expected) << table;
}

TEST(SavedTable, NumberWithTwoReadingsIsNotGuessed) {
  EXPECT_TRUE(mentions(message_of<InputError>([] { rows_of("metric;value\nflops;1.000\n"); }),
                       {"t.csv:2", "'1.000'", "decimals or thousands"}));
  EXPECT_EQ(rows_of("metric\tvalue\nflops\t1,000\n"), (Rows{{"flops", "1,000"}}));
  EXPECT_EQ(rows_of("metric;value\nflops;1,000\n"), (Rows{{"flops", "1.000"}}));
}

TEST(SavedTable, RowsKnowTheirLines) {
  const Table table =
      parse_table("title\r\n\r\nmetric,note\r\na,\"two\r\nlines\"\r\n\r\nb\r\n", "t.csv", "metric");
  EXPECT_EQ(table.rows.at(0).line, 4);
  EXPECT_EQ(table.rows.at(1).line, 7);
  EXPECT_TRUE(mentions(message_of<InputError>([] { rows_of("metric\na\n\"b\"c\n"); }), {"t.csv:3", "quote"}));
}

}  // namespace
}  // namespace dfsim::test
