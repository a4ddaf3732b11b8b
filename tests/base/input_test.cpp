#include <gtest/gtest.h>

#include "base/errors.h"
#include "base/format.h"
#include "base/quantity.h"
#include "base/yaml.h"
#include "tests/support/messages.h"
#include "tests/support/scenario.h"

namespace dfsim::test {
namespace {

std::string complaint_about(const std::string& arguments) {
  return message_of<InputError>([&] { run_line(arguments); });
}

std::string complaint_about_file(const std::string& text) {
  return message_of<InputError>([&] {
    Keys keys;
    overlay(keys, parse_yaml(text, "my.yaml"));
    run(read_scenario(keys));
  });
}

TEST(Quantity, GigabytesAreNotGibibytes) {
  EXPECT_EQ(parse_quantity("16 GB", Dimension::bytes), 16'000'000'000);
  EXPECT_EQ(parse_quantity("16GiB", Dimension::bytes), 17'179'869'184);
}

TEST(Quantity, BitsAreEighthsOfBytes) {
  EXPECT_EQ(parse_quantity("100 Gbit/s", Dimension::bandwidth), 12.5e9);
  EXPECT_EQ(parse_quantity("100 Gbps", Dimension::bandwidth), 12.5e9);
}

TEST(Quantity, CyclesFollowTheClock) {
  const Hertz clock(2e9);
  EXPECT_DOUBLE_EQ(parse_quantity("9 cycles", Dimension::time, clock), 4.5e-9);
  EXPECT_DOUBLE_EQ(parse_quantity("4 B/cycle", Dimension::bandwidth, clock), 8e9);
  EXPECT_DOUBLE_EQ(scenario_of("system.clock=2GHz system.noc.link_bandwidth=3B/cycle")
                       .job.system.noc.link_bandwidth.real(),
                   6e9);
}

TEST(Quantity, LetterCaseIsFreeOnlyWhereItLeavesOneMeaning) {
  EXPECT_DOUBLE_EQ(parse_quantity("1.1 ghz", Dimension::frequency), 1.1e9);
  EXPECT_TRUE(
      mentions(message_of<InputError>([] { parse_quantity("16 gb", Dimension::bytes); }), {"GB", "Gb"}));
}

TEST(Quantity, NeedsAFiniteNumberAndAUnitOfItsDimension) {
  for (const char* text : {"16", "16 ns", "GB", "", "nan GB", "inf GB", "1e999 GB"})
    EXPECT_THROW(parse_quantity(text, Dimension::bytes), InputError) << text;
}

TEST(Units, PiecesSumToTheWholeAndTheFirstIsFullest) {
  for (const Count whole : {1'000'003, 5}) {
    Count sum = 0;
    for (Count rank = 0; rank < 8; ++rank) sum += even_piece(whole, 8, rank);
    EXPECT_EQ(sum, whole);
  }
  EXPECT_EQ(even_piece(1'000'003, 8, 0), 125'001);
  EXPECT_EQ(even_piece(5, 8, 7), 0);
}

TEST(Units, BlockFormatsShareAnExponentAmongSixteenValues) {
  EXPECT_EQ(size_of(1024, Format::bfp8).real(), 1024 + 64);
  EXPECT_EQ(size_of(1024, Format::bfp4).real(), 512 + 64);
}

TEST(BadInput, UnknownValueGetsFileLineKeyValueAndChoices) {
  EXPECT_TRUE(
      mentions(complaint_about_file("system: generic\nworkload:\n  kind: trian\n"),
               {"my.yaml:3", "workload.kind", "'trian'", "Did you mean 'train'?", "prefill, decode"}));
}

TEST(BadInput, UnknownKeyGetsTheNearestOne) {
  EXPECT_TRUE(mentions(complaint_about_file("system: generic\n\nmodel: {base: gpt2-small, layer: 3}\n"),
                       {"my.yaml:3", "model.layer", "layers"}));
  EXPECT_TRUE(mentions(complaint_about("batch=4"), {"command line", "workload.batch"}));
}

TEST(BadInput, UnknownNamesListWhatExists) {
  EXPECT_TRUE(mentions(complaint_about("system=cs4"), {"'cs4'", "cs2", "groqchip"}));
  EXPECT_TRUE(mentions(complaint_about("model=llama"), {"'llama'", "llama-2-7b"}));
  EXPECT_TRUE(mentions(complaint_about("mapping.strategy=fast"), {"'fast'", "whole-graph", "sections"}));
  EXPECT_TRUE(mentions(complaint_about("mapping.place.weights=hbm"), {"'hbm'", "sram, dram"}));
}

TEST(BadInput, MissingUnitGetsAnExample) {
  EXPECT_TRUE(mentions(complaint_about("system.pe.memory=48"), {"system.pe.memory", "'48'", "unit", "KiB"}));
}

TEST(BadInput, BrokenYamlGetsItsLine) {
  EXPECT_TRUE(mentions(complaint_about_file("system: generic\nchips: ]\n"), {"my.yaml:2", "YAML"}));
}

TEST(BadInput, KeySetTwiceGetsBothLines) {
  EXPECT_TRUE(mentions(complaint_about_file("chips: 1\nchips: 2\n"), {"my.yaml:1", "my.yaml:2", "chips"}));
}

TEST(BadInput, ValuesOutOfRangeNameTheirKey) {
  for (const std::string assignment :
       {"chips=0", "chips=-1", "chips=1.5", "workload.batch=1e30", "model.layers=0", "system.clock=0GHz",
        "system.pe.grid=0x4", "system.pe.grid=4", "system.memory.dram.bandwidth=-1GB/s",
        "workload.sparsity=1", "mapping.pe_budget=257", "workload.batch=[1,2]", "engine.fold=maybe"}) {
    EXPECT_TRUE(mentions(complaint_about(assignment), {assignment.substr(0, assignment.find('='))}));
  }
}

TEST(BadInput, KeyThatWouldBeIgnoredIsRefused) {
  EXPECT_TRUE(mentions(complaint_about("mapping.strategy=kernels mapping.level=O3"),
                       {"mapping.level", "kernels does not use"}));
  EXPECT_TRUE(mentions(complaint_about("workload.kind=prefill workload.output_len=4"), {"output_len"}));
}

TEST(BadInput, ParallelismMustAgreeWithChipsAndLayers) {
  EXPECT_TRUE(mentions(complaint_about("chips=8 mapping.tp=9"), {"mapping.tp", "8 chips"}));
  EXPECT_TRUE(mentions(complaint_about("model=gpt2-small mapping.layers_per_stage=[4,4]"),
                       {"mapping.layers_per_stage", "12 layers"}));
}

TEST(BadInput, ConflictThatAPassFindsGetsItsLineToo) {
  EXPECT_TRUE(mentions(complaint_about_file("workload: {batch: 2}\nmapping: {micro_batch: 3}\n"),
                       {"my.yaml:2", "mapping.micro_batch", "'3'", "only 2 sequences"}));
  EXPECT_TRUE(
      mentions(complaint_about_file("model: gpt2-small\nmapping: {pp: 15}\n"), {"my.yaml:2", "12 layers"}));
}

}  // namespace
}  // namespace dfsim::test
