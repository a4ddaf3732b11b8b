#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "base/errors.h"
#include "graph/transformer/transformer.h"
#include "tests/support/files.h"
#include "tests/support/mapped.h"
#include "tests/support/messages.h"

namespace dfsim::test {
namespace {

Model model_at(const std::filesystem::path& file) {
  return read_model(model_catalog().resolve(file.string()));
}

Model model_of(const std::string& json) {
  return model_at(Folder().write("config.json", json));
}

struct Published {
  const char* name;
  Count parameters;
  const char* config;
};

// Sizes from each maker's config.json. The counts are those of the checkpoints' text decoders, tied weights
// once.
const std::vector<Published> published{
    {"GPT-2", 124'439'808, R"({"model_type": "gpt2", "n_inner": null})"},
    {"Cerebras-GPT 111M", 111'050'496,
     R"({"model_type": "gpt2", "n_layer": 10, "n_inner": 3072, "n_positions": 2048})"},
    {"GPT-J 6B", 6'050'882'784, R"({"model_type": "gptj"})"},
    {"Pythia 6.9B", 6'857'302'016, R"({"model_type": "gpt_neox", "hidden_size": 4096, "num_hidden_layers": 32,
        "num_attention_heads": 32, "intermediate_size": 16384})"},
    {"OPT 125M", 125'239'296, R"({"model_type": "opt", "word_embed_proj_dim": 768})"},
    {"OPT 350M", 331'196'416, R"({"model_type": "opt", "hidden_size": 1024, "num_hidden_layers": 24,
        "num_attention_heads": 16, "ffn_dim": 4096, "word_embed_proj_dim": 512, "do_layer_norm_before": false})"},
    {"BLOOM 560M", 559'214'592,
     R"({"model_type": "bloom", "hidden_size": 1024, "n_layer": 24, "n_head": 16})"},
    {"BLOOM 176B", 176'247'271'424, R"({"model_type": "bloom", "n_embed": 14336, "n_layer": 70,
        "num_attention_heads": 112})"},
    {"Falcon 7B", 6'921'720'704, R"({"model_type": "RefinedWebModel", "n_head": 71, "multi_query": true})"},
    {"Falcon 40B", 41'303'293'952, R"({"model_type": "RefinedWeb", "hidden_size": 8192, "n_layer": 60,
        "n_head": 128, "n_head_kv": 8})"},
    {"Falcon 40B today", 41'303'293'952,
     R"({"model_type": "falcon", "hidden_size": 8192, "num_hidden_layers": 60,
        "num_attention_heads": 128, "num_kv_heads": 8, "new_decoder_architecture": true})"},
    {"Falcon RW 1B", 1'311'625'216, R"({"model_type": "falcon", "hidden_size": 2048, "num_hidden_layers": 24,
        "num_attention_heads": 32, "vocab_size": 50304, "alibi": true, "bias": true, "multi_query": false,
        "parallel_attn": false})"},
    {"Llama 2 7B", 6'738'415'616, R"({"model_type": "llama", "num_key_value_heads": null})"},
    {"Llama 3.2 3B", 3'212'749'824, R"({"model_type": "llama", "hidden_size": 3072, "num_hidden_layers": 28,
        "num_attention_heads": 24, "num_key_value_heads": 8, "intermediate_size": 8192, "vocab_size": 128256,
        "tie_word_embeddings": true})"},
    {"Mistral NeMo", 12'247'782'400,
     R"({"model_type": "mistral", "hidden_size": 5120, "num_hidden_layers": 40,
        "head_dim": 128, "vocab_size": 131072, "sliding_window": null})"},
    {"Mixtral 8x7B", 46'702'792'704, R"({"model_type": "mixtral"})"},
    {"Qwen2.5 0.5B", 494'032'768, R"({"model_type": "qwen2", "hidden_size": 896, "num_hidden_layers": 24,
        "num_attention_heads": 14, "num_key_value_heads": 2, "intermediate_size": 4864, "tie_word_embeddings": true})"},
    {"Qwen3 0.6B", 596'049'920, R"({"model_type": "qwen3", "hidden_size": 1024, "num_hidden_layers": 28,
        "num_attention_heads": 16, "num_key_value_heads": 8, "intermediate_size": 3072, "tie_word_embeddings": true})"},
    {"Qwen3 30B A3B", 30'532'122'624,
     R"({"model_type": "qwen3_moe", "num_hidden_layers": 48, "head_dim": 128})"},
    {"Gemma 2 2B", 2'614'341'888, R"({"model_type": "gemma2"})"},
    {"Gemma 3 1B", 999'885'952,
     R"({"model_type": "gemma3_text", "hidden_size": 1152, "num_attention_heads": 4,
        "num_key_value_heads": 1, "intermediate_size": 6912, "vocab_size": 262144})"},
    {"Gemma 3 4B", 3'880'263'168, R"({"model_type": "gemma3", "vision_config": {"hidden_size": 1152},
        "text_config": {"hidden_size": 2560, "intermediate_size": 10240, "num_hidden_layers": 34}})"},
    {"Phi-3 mini", 3'821'079'552, R"({"model_type": "phi3"})"},
    {"DeepSeek-V3", 671'026'404'352, R"({"model_type": "deepseek_v3", "num_key_value_heads": 128})"},
    {"gpt-oss 20B", 20'914'757'184,
     R"({"model_type": "gpt_oss", "num_hidden_layers": 24, "num_local_experts": 32})"},
    {"gpt-oss 120B", 116'829'156'672, R"({"model_type": "gpt_oss"})"},
    {"BERT base", 109'514'298, R"({"model_type": "bert"})"},
};

TEST(HuggingFace, EachFamilyHasItsPublishedParameters) {
  for (const Published& model : published)
    EXPECT_EQ(narrow(parameter_count(model_of(model.config))), model.parameters) << model.name;
}

TEST(HuggingFace, ReferenceFilesHaveTheCountsOfTheirIndex) {
  const char* named = std::getenv("DFSIM_CONFIGS");
  if (named == nullptr)
    GTEST_SKIP() << "other people's config.json files are not shipped; DFSIM_CONFIGS may name a folder of "
                    "them, with an index.csv of files and parameter counts";
  const std::filesystem::path folder = named;
  std::ifstream index(folder / "index.csv");
  std::string line;
  ASSERT_TRUE(std::getline(index, line)) << folder;
  while (std::getline(index, line)) {
    const std::vector<std::string_view> cells = split(line, ',');
    EXPECT_EQ(std::to_string(narrow(parameter_count(model_at(folder / cells[0])))), cells[1]) << cells[0];
  }
}

std::string windows_of(const std::string& json) {
  const Model model = model_of(json);
  std::string marks;
  for (Count layer = 0; layer < 8; ++layer) marks += model.window_of(layer) > 0 ? 'w' : '-';
  return marks;
}

TEST(HuggingFace, WindowsFollowEachFamilysRule) {
  EXPECT_EQ(windows_of(R"({"model_type": "mistral"})"), "wwwwwwww");
  EXPECT_EQ(windows_of(R"({"model_type": "mistral", "sliding_window": null})"), "--------");
  EXPECT_EQ(
      windows_of(R"({"model_type": "mistral", "layer_types": ["full_attention", "sliding_attention"]})"),
      "-w-w-w-w");
  EXPECT_EQ(windows_of(R"({"model_type": "gemma2"})"), "w-w-w-w-");
  EXPECT_EQ(windows_of(R"({"model_type": "gemma3_text"})"), "wwwww-ww");
  EXPECT_EQ(windows_of(R"({"model_type": "qwen2", "sliding_window": 64, "max_window_layers": 3})"),
            "--------");
  EXPECT_EQ(windows_of(R"({"model_type": "qwen2", "use_sliding_window": true, "max_window_layers": 3})"),
            "---wwwww");
  EXPECT_EQ(windows_of(R"({"model_type": "gpt_oss", "num_hidden_layers": 3,
                           "layer_types": ["full_attention", "full_attention", "sliding_attention"]})"),
            "--w--w--");
}

TEST(HuggingFace, CacheFollowsAGivenHeadWidth) {
  const Model qwen = model_of(R"({"model_type": "qwen3", "hidden_size": 1024, "num_hidden_layers": 28,
      "num_attention_heads": 16, "num_key_value_heads": 8, "head_dim": 128})");
  EXPECT_EQ(narrow(kv_bytes_per_token(qwen, Format::bf16)), 114'688);
}

TEST(HuggingFace, LayersWithAWindowCacheOnlyThat) {
  const Graph graph = build_graph(scenario_of("workload.seq_len=8192 model=" DFSIM_SOURCE_DIR
                                              "/scenarios/examples/configs/gpt-oss-20b.json")
                                      .job.workload);
  EXPECT_EQ(narrow(graph.total([](const Block& block) { return bytes_of(block, Role::cache); })),
            204'472'320);
}

TEST(HuggingFace, DenseLayersMayLieBetweenExpertLayers) {
  // Of the layers 1, 3, 5 and 7, layer 3 is listed as dense.
  const Model model = model_of(
      R"({"model_type": "qwen3_moe", "num_hidden_layers": 8, "decoder_sparse_step": 2, "mlp_only_layers": [3]})");
  EXPECT_EQ(model.expert_layers(), 3);
}

TEST(HuggingFace, UncompressedQueriesHaveOneMatrix) {
  const auto count = [](const std::string& rank) {
    return narrow(parameter_count(model_of(R"({"model_type": "deepseek_v3", "q_lora_rank": )" + rank + "}")));
  };
  EXPECT_EQ(count("null") - count("1536"),
            Count{61} * (7168 * 128 * 192 - 7168 * 1536 - 1536 - 1536 * 128 * 192));
}

TEST(HuggingFace, FolderNamesTheModelAndKeysOverrideTheFile) {
  const Folder folder;
  const auto file =
      folder.write("tiny/config.json", "\xEF\xBB\xBF{\r\n\t\"model_type\": \"gpt2\", \"new_key\": [{}]\r\n}");
  for (const auto& path : {file, file.parent_path()}) {
    const Model model = *scenario_of("model.hidden=384 model=" + path.string()).job.workload.model();
    EXPECT_EQ(model.name, "tiny");
    EXPECT_EQ(model.ffn, 4 * 384);
  }
}

TEST(HuggingFace, BadFilesAreRefusedWithTheCause) {
  const auto refusal = [](const std::string& json) {
    return message_of<InputError>([&] { model_of(json); });
  };
  EXPECT_TRUE(mentions(refusal(R"({"model_type": "mamba"})"),
                       {"config.json", "mamba", "gpt2", "deepseek_v3", "bert"}));
  EXPECT_TRUE(mentions(refusal(R"({"hidden_size": 64})"), {"model_type is missing", "llama"}));
  EXPECT_TRUE(mentions(refusal("[1]"), {"model_type is missing"}));
  EXPECT_TRUE(mentions(refusal(std::string(1000, '[')), {"levels of nesting"}));
  EXPECT_TRUE(mentions(refusal(R"({"model_type": "llama", "num_hidden_layers": null})"),
                       {"num_hidden_layers", "whole number"}));
  EXPECT_TRUE(mentions(refusal(R"({"model_type": "gpt2", "add_cross_attention": true})"),
                       {"add_cross_attention", "not modelled"}));
  EXPECT_TRUE(mentions(refusal("{\n\"model_type\": "), {"not valid JSON", "line 2"}));
  EXPECT_TRUE(
      mentions(refusal(R"({"model_type": "llama", "num_hidden_layers": -3})"), {"num_hidden_layers", "-3"}));
  EXPECT_TRUE(mentions(refusal(R"({"model_type": "llama", "hidden_size": {"a": 1}})"),
                       {"hidden_size", "whole number"}));
  EXPECT_TRUE(mentions(refusal(R"({"model_type": "mixtral", "num_experts_per_tok": 9})"),
                       {"num_experts_per_tok", "only 8"}));
  EXPECT_TRUE(
      mentions(refusal(R"({"model_type": "gemma2", "layer_types": ["linear"]})"), {"layer_types", "linear"}));
}

}  // namespace
}  // namespace dfsim::test
