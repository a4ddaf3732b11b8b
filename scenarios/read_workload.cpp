#include "scenarios/read_workload.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace dfsim {
namespace {

/// A Reader that notes the default of each key that it reads, so that the scenario ends up complete.
class WorkloadReader {
 public:
  explicit WorkloadReader(Keys& keys)
      : keys_(keys), given_(keys.section("workload")), in_(given_, workload_schema()) {}

  Reader& in() { return in_; }

  Count count(const char* key, Count otherwise) {
    return in_.has(key) ? in_.count(key) : noted(key, otherwise, std::to_string(otherwise));
  }
  template <class Enum>
  Enum choice(const char* key, Enum otherwise) {
    return in_.has(key) ? in_.choice<Enum>(key) : noted(key, otherwise, std::string(name_of(otherwise)));
  }

 private:
  template <class Value>
  Value noted(const char* key, Value value, std::string text) {
    keys_.set(std::string("workload.") + key, std::move(text));
    return value;
  }

  Keys& keys_;
  Keys given_;
  Reader in_;
};

enum class Attention : std::uint8_t { fused, unfused };
constexpr auto names(Attention /*tag*/) {
  return name_list("fused", "unfused");
}

void read_formats(WorkloadReader& reader, Workload& workload, const System& system) {
  Formats& formats = workload.formats;
  formats.precision = reader.choice("precision", system.compiler.precision);
  if (!system.pe.matrix.native(formats.precision)) {
    std::vector<std::string_view> valid;
    for (std::size_t index = 0; index < format_count; ++index) {
      if (system.pe.matrix.native(static_cast<Format>(index)))
        valid.push_back(name_of(static_cast<Format>(index)));
    }
    const Entry entry = reader.in().has("precision") ? reader.in().entry("precision")
                                                     : Entry{.key = "workload.precision",
                                                             .text = std::string(name_of(formats.precision)),
                                                             .origin = "default"};
    entry.reject(fmt::format("{} cannot compute in it. Valid choices: {}", system.name, joined(valid)));
  }
  formats.weights = formats.mlp_in_weights = reader.choice("weights", formats.precision);
  formats.kv = formats.precision;
  formats.accumulate = reader.choice(
      "accumulate", formats.precision == Format::fp32 ? Format::fp32 : system.compiler.accumulate);
  workload.sparsity = reader.in().number("sparsity");
}

Model resolve_model(Keys& keys, Keys given) {
  const bool spelt_out = given.has("model.layers") && given.has("model.hidden") && given.has("model.heads") &&
                         given.has("model.vocab");
  if (!given.has("model.base") && !spelt_out) given.set("model.base", "gpt2-small");
  keys.apply(model_catalog().resolve(given));
  return read_model(keys);
}

void read_transformer(WorkloadReader& reader, Workload& workload, const System& system) {
  const Model& model = workload.model;
  const bool generates = workload.kind == WorkloadKind::generate;
  if (model.encoder && (generates || workload.decodes())) {
    reader.in().entry("kind").reject(model.name +
                                     " is an encoder, which does not decode. Valid choices: train, prefill");
  }
  workload.batch = reader.count("batch", 1);
  workload.seq_len = reader.count("seq_len", std::min<Count>(model.max_positions, 1024));
  if (workload.seq_len == 0 && !workload.decodes())
    reader.in().entry("seq_len").reject("only decode can start from no tokens");
  if (generates) workload.output_len = reader.count("output_len", 128);
  workload.head_tokens = reader.count("head_tokens", workload.trains() ? workload.seq_len : 1);
  if (workload.head_tokens > workload.step_tokens()) {
    reader.in()
        .entry("head_tokens")
        .reject(fmt::format("a sequence has only {} in a step", counted(workload.step_tokens(), "token")));
  }
  workload.formats.mlp_in_weights = reader.choice("mlp_in_weights", workload.formats.weights);
  workload.fused_attention =
      reader.choice("attention", system.compiler.fuses_attention ? Attention::fused : Attention::unfused) ==
      Attention::fused;
  if (workload.trains()) {
    workload.optimizer = reader.choice("optimizer", Optimizer::adam);
    workload.formats.master_weights = reader.choice("master_weights", system.compiler.master_weights);
  } else if (!model.encoder) {
    workload.formats.kv = reader.choice("kv", workload.formats.precision);
    workload.cache_tokens = workload.seq_len + (workload.decodes() ? 1 : workload.output_len);
  }
}

}  // namespace

const Schema& workload_schema() {
  using namespace types;
  static const Schema schema{
      "workload",
      {
          {"kind", choice<WorkloadKind>(), "", "What is simulated; by default prefill"},
          {"batch", count(1 << 26), "", "Sequences in a step, over all chips; by default 1"},
          {"seq_len", count(1 << 26).or_zero(), "",
           "Tokens a sequence; for decode, those already cached. By default 1,024"},
          {"output_len", count(1 << 20), "",
           "Tokens that generate decodes after its prefill; by default 128"},
          {"head_tokens", count(1 << 26).or_zero(), "",
           "Tokens a sequence that reach the output head: all in train, else 1. 0 means no head"},
          {"precision", choice<Format>(), "",
           "The format of activations and arithmetic; by default the system's own"},
          {"weights", choice<Format>(), "", "The format of weights; by default the precision"},
          {"mlp_in_weights", choice<Format>(), "",
           "The format of the gate and up matrices; by default that of the weights"},
          {"kv", choice<Format>(), "", "The format of the cache; by default the precision"},
          {"accumulate", choice<Format>(), "",
           "The format of partial sums and summed gradients; by default the system's own"},
          {"master_weights", choice<Format>(), "",
           "The format of the optimiser's copy of the weights, kept if it is wider"},
          {"attention", choice<Attention>(), "", "One operator that keeps no scores, or separate ones"},
          {"optimizer", choice<Optimizer>(), "",
           "Adam and LAMB keep two fp32 moments a weight; by default adam"},
          {"sparsity", number(0, 0.999), "0",
           "The share of zero weights, which only hardware that skips them gains from"},
          {"m", count(1 << 30), "", "Rows of a matmul's left operand"},
          {"k", count(1 << 30), "", "The inner extent of a matmul"},
          {"n", count(1 << 30), "", "Columns of a matmul's right operand"},
      }};
  return schema;
}

Workload read_workload(Keys& keys, const Keys& model, const System& system) {
  WorkloadReader reader(keys);
  Workload workload{.kind = reader.choice("kind", WorkloadKind::prefill)};
  const std::string user = fmt::format("a {} workload", name_of(workload.kind));
  read_formats(reader, workload, system);
  if (workload.has_model()) {
    workload.model = resolve_model(keys, model);
    read_transformer(reader, workload, system);
  } else {
    Reader(model, model_schema()).reject_unread(user);
    workload.matmul = {.m = reader.in().count("m"), .k = reader.in().count("k"), .n = reader.in().count("n")};
  }
  reader.in().reject_unread(user);
  return workload;
}

}  // namespace dfsim
