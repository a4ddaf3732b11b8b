// Names, defaults and switches are those of the configuration classes of transformers 4.57 to 5.9.
#include "graph/import/hugging_face.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>

#include "base/errors.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/yaml.h"
#include "graph/transformer/model.h"

namespace dfsim {
namespace {

using Json = nlohmann::json;
using Names = std::vector<std::string_view>;

/// A model key, and the names that a configuration may have for it.
struct Field {
  std::string_view key;
  Names names;
};

/// Turns a configuration into model keys, each of which remembers the name that it came from.
class Translation {
 public:
  Translation(const Json& config, std::string file, std::string_view defaults)
      : config_(config), file_(std::move(file)), keys_(parse_yaml(defaults, file_, "model")) {}

  /// A `null` takes away the family's default, as it does in transformers.
  void copy(const Field& field) {
    const std::optional<Entry> given = find(field.names);
    if (!given) return;
    Entry entry = *given;
    entry.origin = fmt::format("{}: {}", file_, entry.key);
    entry.key = fmt::format("model.{}", field.key);
    if (entry.unset) {
      keys_.erase(entry.key);
    } else {
      keys_.set(std::move(entry));
    }
  }
  void set(std::string_view key, std::string value) {
    keys_.set(fmt::format("model.{}", key), std::move(value), file_);
  }
  void erase(std::string_view key) { keys_.erase(fmt::format("model.{}", key)); }
  /// Reads a count from the keys that are translated so far.
  Count size(std::string_view key) const { return Reader(keys_, model_schema()).count(key); }
  bool has(std::string_view key) const { return keys_.has(fmt::format("model.{}", key)); }

  bool is(std::string_view key, std::string_view value) const {
    return Reader(keys_, model_schema()).text(key) == value;
  }

  bool flag(std::string_view name, bool otherwise) const {
    const std::optional<Entry> given = find({name});
    if (!given || given->unset) return otherwise;
    if (given->text != "true" && given->text != "false") given->reject("expected true or false");
    return given->text == "true";
  }
  double number(const Names& names, double otherwise) const {
    const std::optional<Entry> given = find(names);
    if (!given || given->unset) return otherwise;
    const Json& value = config_[given->key];
    if (!value.is_number() || value < 0 || value > 1e9)
      given->reject("expected a number from 0 to 1,000,000,000");
    return value;
  }
  Count count(std::string_view name, Count otherwise) const {
    return static_cast<Count>(number({name}, real(otherwise)));
  }
  std::optional<Entry> find(const Names& names) const {
    // Of several names for one parameter, one that is null gives way.
    auto name = std::ranges::find_if(
        names, [&](std::string_view one) { return config_.contains(one) && !config_[one].is_null(); });
    if (name == names.end())
      name = std::ranges::find_if(names, [&](std::string_view one) { return config_.contains(one); });
    if (name == names.end()) return std::nullopt;
    const Json& value = config_[*name];
    Entry entry{.key = std::string(*name), .text = text_of(value), .unset = value.is_null(), .origin = file_};
    if (value.is_array()) std::ranges::transform(value, std::back_inserter(entry.items.emplace()), text_of);
    return entry;
  }

  /// Keeps only the pattern's shortest period, so that it holds for any number of layers.
  void set_pattern(std::string_view key, const std::function<bool(Count)>& marked) {
    std::vector<std::string> marks;
    for (Count layer = 0, layers = size("layers"); layer < layers; ++layer)
      marks.emplace_back(marked(layer) ? "1" : "0");
    Count period = 1;
    while (!std::equal(marks.begin() + period, marks.end(), marks.begin())) ++period;
    marks.resize(period);
    keys_.set({.key = fmt::format("model.{}", key),
               .text = fmt::format("[{}]", fmt::join(marks, ", ")),
               .items = marks,
               .origin = file_});
  }

  const Keys& keys() const { return keys_; }

 private:
  static std::string text_of(const Json& value) {
    if (value.is_structured()) return value.is_array() ? "[...]" : "{...}";
    return value.is_string() ? value.get<std::string>() : value.dump();
  }

  const Json& config_;
  std::string file_;
  Keys keys_;
};

/// `layer_types` lists the layers with a window. Without it, the family's own rule holds.
void mark_windows(Translation& model, const std::function<bool(Count)>& rule) {
  if (!model.has("window.tokens")) return;
  const std::optional<Entry> types = model.find({"layer_types"});
  if (!types || types->unset) return model.set_pattern("window.layers", rule);
  const std::vector<std::string> kinds = types->items.value_or(std::vector<std::string>{});
  if (kinds.empty()) types->reject("expected a list with the type of each layer");
  const Names valid{"sliding_attention", "full_attention"};
  for (const std::string& kind : kinds) {
    if (std::ranges::count(valid, kind) == 0)
      types->reject(fmt::format("unknown type '{}'. {}", kind, choices_for(kind, valid)));
  }
  model.set_pattern("window.layers",
                    [&](Count layer) { return kinds[layer % std::ssize(kinds)] == valid[0]; });
}

void uniform_windows(Translation& model) {
  mark_windows(model, [](Count /*layer*/) { return true; });
}

void alternate_windows(Translation& model) {
  mark_windows(model, [](Count layer) { return layer % 2 == 0; });
}

void gemma3_switches(Translation& model) {
  const Count period =
      std::max<Count>(model.count("sliding_window_pattern", model.count("_sliding_window_pattern", 6)), 1);
  mark_windows(model, [&](Count layer) { return (layer + 1) % period != 0; });
}

void qwen_switches(Translation& model) {
  if (!model.flag("use_sliding_window", false)) model.erase("window");
  const Count full = model.count("max_window_layers", 28);
  mark_windows(model, [&](Count layer) { return layer >= full; });
}

void qwen_moe_switches(Translation& model) {
  if (!model.flag("use_sliding_window", false)) model.erase("window");
  const Count step = std::max<Count>(model.count("decoder_sparse_step", 1), 1);
  const std::vector<std::string> dense =
      model.find({"mlp_only_layers"}).value_or(Entry{}).items.value_or(std::vector<std::string>{});
  model.set_pattern("experts.layers", [&](Count layer) {
    return (layer + 1) % step == 0 && std::ranges::count(dense, std::to_string(layer)) == 0;
  });
}

void neox_switches(Translation& model) {
  if (model.flag("use_parallel_residual", true)) model.set("norm_place", "parallel");
}

void opt_switches(Translation& model) {
  const bool before = model.flag("do_layer_norm_before", true);
  if (!before) model.set("norm_place", "after");
  if (!before || model.flag("_remove_final_layer_norm", false)) model.set("final_norm", "false");
  if (!model.flag("layer_norm_elementwise_affine", true)) model.set("norm", "bare");
  if (model.has("embedding_width") && model.size("embedding_width") == model.size("hidden"))
    model.erase("embedding_width");
}

/// The legacy type RefinedWeb is the new decoder, which it shows by `n_head_kv`.
void falcon_switches(Translation& model) {
  const bool new_decoder = model.flag("new_decoder_architecture", model.find({"n_head_kv"}).has_value());
  if (new_decoder) {
    model.copy({"kv_heads", {"num_kv_heads", "n_head_kv"}});
  } else if (model.flag("multi_query", true)) {
    model.set("kv_heads", "1");
  }
  if (model.flag("parallel_attn", true))
    model.set("norm_place",
              model.count("num_ln_in_parallel_attn", new_decoder ? 2 : 1) == 2 ? "parallel" : "shared");
  if (model.flag("alibi", false)) model.set("positions", "alibi");
}

void bert_switches(Translation& model) {
  const std::optional<Entry> positions = model.find({"position_embedding_type"});
  if (positions && !positions->unset && positions->text != "absolute")
    positions->reject("only absolute positions are modelled");
  if (const std::optional<Entry> decoder = model.find({"is_decoder"}); decoder && decoder->text == "true")
    decoder->reject("BERT is modelled only as an encoder");
}

struct Family {
  Names types;
  std::string_view defaults;               ///< Model keys, for what a file leaves out.
  std::vector<std::vector<Field>> fields;  ///< Besides the sizes that all families have.
  void (*switches)(Translation& model) = nullptr;
  double dropout = 0;
};

const std::vector<Family>& families() {
  const std::vector<Field> n_inner{{"ffn", {"n_inner"}}};
  const std::vector<Field> inner{{"ffn", {"intermediate_size"}}};
  const std::vector<Field> grouped{
      inner[0], {"kv_heads", {"num_key_value_heads"}}, {"head_dim", {"head_dim"}}};
  const std::vector<Field> window{{"window.tokens", {"sliding_window"}}};
  const std::vector<Field> biased{{"bias.qkv", {"attention_bias"}}, {"bias.out", {"attention_bias"}}};
  const auto all_biased = [](std::string_view name) {
    return std::vector<Field>{{"bias.qkv", {name}}, {"bias.out", {name}}, {"bias.mlp", {name}}};
  };
  const std::vector<Field> routed{{"experts.count", {"num_local_experts", "num_experts", "n_routed_experts"}},
                                  {"experts.active", {"num_experts_per_tok", "experts_per_token"}},
                                  {"experts.ffn", {"moe_intermediate_size"}}};
  static const std::vector<Family> all{
      {{"gpt2"},
       "{layers: 12, hidden: 768, heads: 12, vocab: 50257, max_positions: 1024, norm: layer, positions: "
       "learned, mlp: plain, tied: true, bias: {qkv: true, out: true, mlp: true}}",
       {n_inner},
       nullptr,
       0.1},
      {{"gptj"},
       "{layers: 28, hidden: 4096, heads: 16, vocab: 50400, max_positions: 2048, norm: layer, norm_place: "
       "shared, mlp: plain, bias: {mlp: true, head: true}}",
       {n_inner}},
      {{"gpt_neox"},
       "{layers: 44, hidden: 6144, heads: 64, ffn: 24576, vocab: 50432, max_positions: 2048, norm: layer, "
       "mlp: plain, bias: {qkv: true, out: true, mlp: true}}",
       {inner, biased},
       neox_switches},
      {{"opt"},
       "{layers: 12, hidden: 768, heads: 12, ffn: 3072, vocab: 50272, max_positions: 2048, spare_positions: "
       "2, norm: layer, positions: learned, mlp: plain, tied: true, bias: {qkv: true, out: true, mlp: true}}",
       {{{"ffn", {"ffn_dim"}}, {"embedding_width", {"word_embed_proj_dim"}}}, all_biased("enable_bias")},
       opt_switches,
       0.1},
      {{"bloom"},
       "{layers: 2, hidden: 64, heads: 8, vocab: 250880, max_positions: 2048, norm: layer, positions: alibi, "
       "mlp: plain, embedding_norm: true, tied: true, bias: {qkv: true, out: true, mlp: true}}"},
      {{"falcon", "RefinedWeb", "RefinedWebModel"},
       "{layers: 32, hidden: 4544, heads: 71, vocab: 65024, max_positions: 2048, norm: layer, mlp: plain, "
       "tied: true}",
       {{{"ffn", {"ffn_hidden_size"}}}, all_biased("bias")},
       falcon_switches},
      {{"llama"},
       "{layers: 32, hidden: 4096, heads: 32, ffn: 11008, vocab: 32000, max_positions: 2048}",
       {grouped, biased, {{"bias.mlp", {"mlp_bias"}}}}},
      {{"mistral"},
       "{layers: 32, hidden: 4096, heads: 32, kv_heads: 8, ffn: 14336, vocab: 32000, max_positions: 131072, "
       "window.tokens: 4096}",
       {grouped, window},
       uniform_windows},
      {{"mixtral"},
       "{layers: 32, hidden: 4096, heads: 32, kv_heads: 8, ffn: 14336, vocab: 32000, max_positions: 131072, "
       "experts: {count: 8, active: 2}}",
       {grouped, window, routed}},
      {{"qwen2"},
       "{layers: 32, hidden: 4096, heads: 32, kv_heads: 32, ffn: 22016, vocab: 151936, max_positions: 32768, "
       "bias.qkv: true, window.tokens: 4096}",
       {grouped, window},
       qwen_switches},
      {{"qwen3"},
       "{layers: 32, hidden: 4096, heads: 32, kv_heads: 32, head_dim: 128, ffn: 22016, vocab: 151936, "
       "max_positions: 32768, qk_norm: true, window.tokens: 4096}",
       {grouped, window, biased},
       qwen_switches},
      {{"qwen3_moe"},
       "{layers: 24, hidden: 2048, heads: 32, kv_heads: 4, ffn: 6144, vocab: 151936, max_positions: 32768, "
       "qk_norm: true, window.tokens: 4096, experts: {count: 128, active: 8, ffn: 768}}",
       {grouped, window, biased, routed},
       qwen_moe_switches},
      {{"gemma2"},
       "{layers: 26, hidden: 2304, heads: 8, kv_heads: 4, head_dim: 256, ffn: 9216, vocab: 256000, "
       "max_positions: 8192, norm_place: around, tied: true, window.tokens: 4096}",
       {grouped, window, biased},
       alternate_windows},
      {{"gemma3", "gemma3_text"},
       "{layers: 26, hidden: 2304, heads: 8, kv_heads: 4, head_dim: 256, ffn: 9216, vocab: 262208, "
       "max_positions: 131072, norm_place: around, qk_norm: true, tied: true, window.tokens: 4096}",
       {grouped, window, biased},
       gemma3_switches},
      {{"phi3"},
       "{layers: 32, hidden: 3072, heads: 32, ffn: 8192, vocab: 32064, max_positions: 4096}",
       {grouped, window}},
      {{"deepseek_v3"},
       "{layers: 61, hidden: 7168, heads: 128, head_dim: 128, ffn: 18432, vocab: 129280, max_positions: "
       "4096, latent: {kv_rank: 512, q_rank: 1536, rope_dim: 64, value_dim: 128}, experts: {count: 256, "
       "active: 8, ffn: 2048, shared: 1, dense_layers: 3}}",
       {inner,
        biased,
        routed,
        {{"head_dim", {"qk_nope_head_dim"}},
         {"latent.kv_rank", {"kv_lora_rank"}},
         {"latent.q_rank", {"q_lora_rank"}},
         {"latent.rope_dim", {"qk_rope_head_dim"}},
         {"latent.value_dim", {"v_head_dim"}},
         {"experts.shared", {"n_shared_experts"}},
         {"experts.dense_layers", {"first_k_dense_replace"}}}}},
      {{"gpt_oss"},
       "{layers: 36, hidden: 2880, heads: 64, kv_heads: 8, head_dim: 64, ffn: 2880, vocab: 201088, "
       "max_positions: 131072, sinks: true, bias: {qkv: true, out: true, mlp: true, router: true}, "
       "window.tokens: 128, experts: {count: 128, active: 4}}",
       {grouped, window, biased, routed},
       alternate_windows},
      {{"bert"},
       "{layers: 12, hidden: 768, heads: 12, ffn: 3072, vocab: 30522, max_positions: 512, token_types: 2, "
       "norm: layer, norm_place: after, positions: learned, mlp: plain, encoder: true, embedding_norm: true, "
       "tied: true, bias: {qkv: true, out: true, mlp: true, head: true}}",
       {inner, {{"token_types", {"type_vocab_size"}}}},
       bert_switches,
       0.1},
  };
  return all;
}

const Family& family_of(const Json& config, const std::string& file) {
  const std::optional<Entry> type = Translation(config, file, "").find({"model_type"});
  Names known;
  for (const Family& family : families()) {
    if (type && std::ranges::count(family.types, type->text) > 0) return family;
    known.push_back(family.types.front());
  }
  if (type) type->reject("unknown type of model. " + choices_for(type->text, known));
  throw InputError(fmt::format("{}: model_type is missing. {}", file, choices_for("", known)));
}

Keys translate(const Json& outer, const std::string& file) {
  const Family& family = family_of(outer, file);
  // A model that also sees keeps its decoder's sizes one level down.
  const auto text = outer.find("text_config");
  const Json& config = text != outer.end() && text->is_object() ? *text : outer;
  Translation model(config, file, family.defaults);
  for (const char* feature : {"add_cross_attention", "use_bidirectional_attention"}) {
    if (const std::optional<Entry> given = model.find({feature}); given && given->text == "true")
      given->reject("such attention is not modelled");
  }
  model.set("description", fmt::format("A Hugging Face model of type {}", family.types.front()));
  const std::vector<Field> sizes{{"layers", {"num_hidden_layers", "n_layer"}},
                                 {"hidden", {"n_embed", "hidden_size", "n_embd"}},
                                 {"heads", {"num_attention_heads", "n_head"}},
                                 {"vocab", {"vocab_size"}},
                                 {"max_positions", {"max_position_embeddings", "n_positions"}}};
  for (const Field& field : sizes) {
    const std::optional<Entry> given = model.find(field.names);
    if (given && !given->unset) model.copy(field);
    // Only a table of learned positions needs a length.
    if (given && given->unset && (field.key != "max_positions" || model.is("positions", "learned")))
      given->reject("expected a whole number");
  }
  model.copy({"tied", {"tie_word_embeddings"}});
  for (const std::vector<Field>& fields : family.fields) {
    for (const Field& field : fields) model.copy(field);
  }
  if (model.number({"resid_pdrop", "hidden_dropout", "hidden_dropout_prob", "dropout"}, family.dropout) > 0)
    model.set("dropout", "true");
  if (family.switches != nullptr) family.switches(model);
  return model.keys();
}

}  // namespace

Keys read_model_file(const std::filesystem::path& file, const std::string& section) {
  const std::filesystem::path path =
      input_type(file) == std::filesystem::file_type::directory ? file / "config.json" : file;
  if (!same_name(path.extension().string(), ".json")) return read_yaml(path, section);
  const auto stays_shallow = [&](int depth, Json::parse_event_t /*kind*/, const Json& /*value*/) {
    if (depth > limits::nesting)
      throw InputError(
          fmt::format("{}: past the limit of {} levels of nesting", path.string(), limits::nesting));
    return true;
  };
  Json config;
  try {
    config = Json::parse(read_file(path, limits::config_bytes), stays_shallow, true, true);
  } catch (const Json::exception& error) {
    const std::string_view problem = error.what();
    throw InputError(
        fmt::format("{}: not valid JSON: {}", path.string(), problem.substr(problem.find(' ') + 1, 200)));
  }
  // JSON is also a way to write dfsim's own keys.
  if (!config.contains("model_type") && (config.contains("base") || config.contains("hidden")))
    return read_yaml(path, section);
  Keys keys = translate(config, path.string());
  const std::filesystem::path folder =
      std::filesystem::absolute(path).lexically_normal().parent_path().filename();
  if (path.stem() == "config" && !folder.empty()) keys.set("model.name", folder.string());
  return keys.moved("model", section);
}

}  // namespace dfsim
