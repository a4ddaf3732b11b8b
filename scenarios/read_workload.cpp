#include "scenarios/read_workload.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "base/errors.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"
#include "graph/import/user_graph.h"
#include "sim/trace/trace.h"

namespace dfsim {
namespace {

/// A Reader that notes the default of each key that it reads, so that the scenario ends up complete.
class WorkloadReader {
 public:
  explicit WorkloadReader(Keys& keys) : keys_(keys), given_(own_keys(keys)), in_(given_, workload_schema()) {}

  Reader& in() { return in_; }

  Count count(const char* key, Count otherwise) {
    return in_.has(key) ? in_.count(key) : noted(key, otherwise, std::to_string(otherwise));
  }
  double number(const char* key, double otherwise) {
    return in_.has(key) ? in_.number(key) : noted(key, otherwise, fmt::format("{}", otherwise));
  }
  Bytes bytes(const char* key, Bytes otherwise) {
    return in_.has(key) ? in_.bytes(key) : noted(key, otherwise, fmt::format("{} B", otherwise.value()));
  }
  template <class Enum>
  Enum choice(const char* key, Enum otherwise) {
    return in_.has(key) ? in_.choice<Enum>(key) : noted(key, otherwise, std::string(name_of(otherwise)));
  }

  /// `fp4` is whichever 4-bit float the system computes in.
  Format format(const char* key, Format otherwise, const System& system) {
    if (!in_.has(key) || in_.choice<std::size_t>(key) < format_count) return choice(key, otherwise);
    const auto native = [&](Format format) { return bool(system.pe.matrix.rates.at(index_of(format))); };
    return native(Format::nvfp4) ? Format::nvfp4 : native(Format::bfp4) ? Format::bfp4 : Format::mxfp4;
  }

 private:
  /// The draft's keys are a model's. One stands for them here, and is rejected if the workload has no draft.
  static Keys own_keys(const Keys& keys) {
    Keys own = keys.section("workload");
    own.erase(draft_section);
    for (Entry entry : keys.section(draft_section)) {
      entry.key = draft_section;
      entry.items.reset();
      own.set(std::move(entry));
    }
    return own;
  }

  template <class Value>
  Value noted(const char* key, Value value, std::string text) {
    keys_.set(fmt::format("workload.{}", key), std::move(text));
    return value;
  }

  Keys& keys_;
  Keys given_;
  Reader in_;
};

enum class WorkloadKind : std::uint8_t {
  train,
  prefill,
  decode,
  generate,
  matmul,
  stencil,
  graph,
  collective,
  traffic
};
constexpr auto names(WorkloadKind /*tag*/) {
  return name_list("train", "prefill", "decode", "generate", "matmul", "stencil", "graph", "collective",
                   "traffic");
}

enum class Attention : std::uint8_t { fused, unfused };
constexpr auto names(Attention /*tag*/) {
  return name_list("fused", "unfused");
}

void read_formats(WorkloadReader& reader, Workload& workload, WorkloadKind kind, const System& system) {
  Formats& formats = workload.formats;
  formats.precision = reader.format("precision", system.compiler.precision, system);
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
  formats.kv = formats.weights = formats.precision;
  const Format between_kernels = system.software.kernels.activations.value_or(formats.precision);
  const bool widens = is_wider(between_kernels, formats.precision) && kind != WorkloadKind::stencil &&
                      kind != WorkloadKind::graph;
  formats.activations =
      widens ? system.pe.matrix.native(between_kernels).value_or(formats.precision) : formats.precision;
  // A stencil's few weights are in the format of its grid.
  if (kind != WorkloadKind::stencil) formats.weights = reader.format("weights", formats.precision, system);
  formats.mlp_in_weights = formats.weights;
  formats.accumulate = reader.choice(
      "accumulate", formats.precision == Format::fp32 ? Format::fp32 : system.compiler.accumulate);
  formats.gradients = system.software.kernels.gradients.value_or(formats.accumulate);
  if (is_wider(formats.activations, formats.gradients)) formats.gradients = formats.accumulate;
  workload.sparsity = reader.in().number("sparsity");
}

Model resolve_model(Keys& keys, Keys given) {
  const bool spelt_out = given.has("model.layers") && given.has("model.hidden") && given.has("model.heads") &&
                         given.has("model.vocab");
  if (!given.has("model.base") && !spelt_out) given.set("model.base", "gpt2-small");
  keys.apply(model_catalog().resolve(given));
  return read_model(keys);
}

void read_speculation(WorkloadReader& reader, Keys& keys, Transformer& step) {
  const std::vector<std::string> given = reader.in().children("speculative");
  if (given.empty()) return;
  if (!reader.in().has("speculative.draft"))
    reader.in()
        .entry("speculative." + given.front())
        .reject("workload.speculative.draft is missing: a preset or a model file");
  const Entry named = reader.in().entry("speculative.draft");
  Keys draft;
  try {
    draft = model_catalog().resolve(keys.moved(draft_section, "model"));
    step.speculation = {read_model(draft)};
  } catch (const InputError& error) {
    throw InputError(fmt::format("{} (in {})", error.what(), draft_section));
  }
  Speculation& speculation = *step.speculation;
  if (speculation.draft.encoder) named.reject("an encoder proposes no tokens");
  if (!step.has_head()) reader.in().entry("head_tokens").reject("checking a draft's tokens takes the head");
  speculation.tokens = reader.count("speculative.tokens", 4);
  speculation.acceptance = reader.number("speculative.acceptance", 0.7);
  step.cache_tokens += speculation.tokens;
  keys.erase(draft_section);
  keys.apply(draft.moved("model", draft_section));
}

void read_routing(WorkloadReader& reader, Transformer& step) {
  const Experts& experts = step.model.experts;
  Reader& in = reader.in();
  Routing& routing =
      step.routing = {.even = in.choice<int>("routing") == 1, .skew = in.number("expert_skew")};
  const std::string no_experts = step.model.name + " has no experts; remove this key";
  if (!experts && routing.even) in.entry("routing").reject(no_experts);
  if (!experts && in.has("expert_weights")) in.entry("expert_weights").reject(no_experts);
  if (routing.skew == 1) return;
  const Entry entry = in.entry("expert_skew");
  if (!experts) entry.reject(no_experts);
  if (routing.even) entry.reject("workload.routing=even gives all experts equally many tokens");
  if (routing.skew * real(experts.active) > real(experts.count)) {
    entry.reject(fmt::format("an expert gets each token once at most, which is a skew of {:.4g}",
                             real(experts.count) / real(experts.active)));
  }
}

void read_training(WorkloadReader& reader, Workload& workload, const System& system) {
  workload.optimizer = reader.choice("optimizer", Optimizer::adam);
  workload.formats.master_weights = reader.choice("master_weights", system.compiler.master_weights);
}

/// The sequences of the first step, which are all alike.
Sequences read_sequences(WorkloadReader& reader, WorkloadKind kind, Transformer& step) {
  const bool decodes = kind == WorkloadKind::decode;
  const Count count = reader.count("batch", 1);
  const Count length = reader.count("seq_len", std::min<Count>(step.model.max_positions, 1024));
  if (length == 0 && !decodes) reader.in().entry("seq_len").reject("only decode can start from no tokens");
  if (count * length > limits::step_tokens) {
    reader.in().entry("seq_len").reject(
        fmt::format("with a batch of {}, that is past the limit of 2^40 tokens", with_commas(count)));
  }
  if (kind == WorkloadKind::generate) step.output_len = reader.count("output_len", 128);
  const Sequences all{
      .count = count,
      .cached = decodes ? length : 0,
      .tokens = decodes ? 1 : length,
      .scored = step.only ? 0 : reader.count("head_tokens", kind == WorkloadKind::train ? length : 1),
      .decodes = decodes};
  if (all.scored > all.tokens) {
    reader.in()
        .entry("head_tokens")
        .reject(fmt::format("a sequence has only {} in a step", counted(all.tokens, "token")));
  }
  return all;
}

Transformer read_transformer(WorkloadReader& reader, Keys& keys, WorkloadKind kind, Model model,
                             Workload& workload, const System& system) {
  const bool decodes = kind == WorkloadKind::decode || kind == WorkloadKind::generate;
  if (model.encoder && decodes) {
    reader.in().entry("kind").reject(model.name +
                                     " is an encoder, which does not decode. Valid choices: train, prefill");
  }
  Transformer step{.model = std::move(model)};
  if (reader.in().has("only")) step.only = reader.in().choice<LayerPart>("only");
  if (step.only == LayerPart::experts && step.model.expert_layers() == 0)
    reader.in().entry("only").reject(step.model.name + " has no experts");
  const Sequences sequences = read_sequences(reader, kind, step);
  step.batch = {{sequences}};
  read_routing(reader, step);
  workload.formats.mlp_in_weights = reader.format("mlp_in_weights", workload.formats.weights, system);
  if (step.model.experts && reader.in().has("expert_weights"))
    workload.formats.expert_weights = reader.format("expert_weights", workload.formats.weights, system);
  step.fused_attention =
      reader.choice("attention", system.compiler.fuses_attention ? Attention::fused : Attention::unfused) ==
      Attention::fused;
  if (kind == WorkloadKind::train) {
    read_training(reader, workload, system);
  } else if (!step.model.encoder) {
    workload.formats.kv = reader.format("kv", workload.formats.precision, system);
    step.cache_tokens = sequences.cached + sequences.tokens + step.output_len;
  }
  if (decodes && !step.only) read_speculation(reader, keys, step);
  if (sequences.decodes) step.batch = step.decode_batch(sequences.cached);
  return step;
}

enum class Boundary : std::uint8_t { zero, masked };
constexpr auto names(Boundary /*tag*/) {
  return name_list("zero", "masked");
}

enum class Mode : std::uint8_t { predict, train };
constexpr auto names(Mode /*tag*/) {
  return name_list("predict", "train");
}

Stencil read_stencil(WorkloadReader& reader, Workload& workload) {
  const std::vector<Count> tile = reader.in().extents("tile", 2, 3);
  Stencil stencil{.tile = {tile[0], tile[1]}, .depth = tile.size() > 2 ? tile[2] : 1};
  if (stencil.tile_elements() > Count{1} << 30)
    reader.in().entry("tile").reject("a tile has at most 2^30 elements");
  stencil.radius = reader.count("radius", 1);
  stencil.elements = reader.count("elements", stencil.tile_elements());
  stencil.iterations = reader.count("iterations", 1);
  stencil.encoding = reader.choice("encoding", Encoding::conv);
  stencil.masked = reader.choice("boundary", Boundary::zero) == Boundary::masked;
  const bool trains = reader.choice("mode", Mode::predict) == Mode::train;
  if (trains && stencil.encoding == Encoding::direct)
    reader.in().entry("mode").reject("a direct stencil has no weights to train");
  if (stencil.encoding == Encoding::direct && workload.sparsity > 0)
    reader.in().entry("sparsity").reject("a direct stencil has no weights; remove this key");
  if (trains) workload.optimizer = reader.choice("optimizer", Optimizer::adam);
  return stencil;
}

UserGraph read_graph(WorkloadReader& reader, Workload& workload, const System& system) {
  const bool trains = reader.choice("mode", Mode::predict) == Mode::train;
  const Count samples = reader.count("batch", 1);
  if (trains) {
    read_training(reader, workload, system);
  } else if (reader.in().has("kv")) {
    workload.formats.kv = reader.format("kv", workload.formats.kv, system);
  }
  Listing file = read_named_file(reader.in().entry("file"), Listing::max_bytes);
  Graph graph = read_user_graph(file, workload.formats, trains);
  if (reader.in().has("kv") && !graph.total([](const Block& block) { return bytes_of(block, Role::cache); }))
    reader.in().entry("kv").reject("the graph has no tensor with the role cache; remove this key");
  return {std::make_shared<const UserGraph::File>(UserGraph::File{std::move(graph), std::move(file.text)}),
          samples};
}

void read_traffic(WorkloadReader& reader, Workload& workload, const System& system) {
  auto& traffic = workload.kind.emplace<NocTraffic>();
  if (reader.in().has("file")) {
    Listing file = read_named_file(reader.in().entry("file"), limits::noc_trace_bytes);
    traffic.file = std::move(file.name);
    traffic.text = std::move(file.text);
    traffic.recorded = parse_noc_trace(traffic.text, traffic.file);
    return;
  }
  traffic.pattern = reader.choice("pattern", Pattern::uniform);
  traffic.packets = reader.count("packets", 1);
  traffic.load = reader.in().has("load") ? reader.in().number("load") : 0;
  traffic.seed = reader.count("seed", 1);
  traffic.packet = reader.bytes(
      "bytes",
      Bytes(std::max<Count>(std::llround(system.noc.link_bandwidth.real() / system.clock.real()), 1)));
  if (traffic.packets * system.pes() > limits::packets) {
    reader.in().entry("packets").reject(fmt::format("with {} PEs, that is past the limit of {} packets",
                                                    with_commas(system.pes()), with_commas(limits::packets)));
  }
  if (system.pes() == 1) throw InputError("a traffic workload needs more than one PE");
}

}  // namespace

std::string stored_name(std::string key) {
  std::ranges::replace(key, '.', '_');
  return key;
}

Listing read_named_file(const Entry& entry, std::size_t max_bytes) {
  const std::string name = (entry.folder / entry.text).string();
  if (!entry.shipped_file.empty()) return {name, std::string(entry.shipped_file)};
  if (hdf5::File::is_hdf5(entry.folder))
    return {name, open_trace(entry.folder).read_text(stored_name(entry.key)).value_or("")};
  try {
    return {name, read_file(name, max_bytes)};
  } catch (const InputError& error) {
    entry.reject(error.what());
  }
}

const Schema& workload_schema() {
  using namespace types;
  static const Type format = [] {
    Type any = choice<Format>();
    any.choices.emplace_back("fp4");
    return any;
  }();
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
          {"only", choice<LayerPart>(), "",
           "Times one part of one layer, as a kernel benchmark does. Only that part has to fit"},
          {"precision", format, "",
           "The format of arithmetic, and of activations unless the software keeps them wider; by default "
           "the system's own"},
          {"weights", format, "", "The format of weights; by default the precision"},
          {"expert_weights", format, "", "The format of the routed experts; by default that of the weights"},
          {"mlp_in_weights", format, "",
           "The format of the gate and up matrices; by default that of the weights"},
          {"kv", format, "", "The format of the cache; by default the precision"},
          {"accumulate", choice<Format>(), "",
           "The format of partial sums and summed gradients; by default the system's own"},
          {"master_weights", choice<Format>(), "",
           "The format of the optimiser's copy of the weights, kept if it is wider"},
          {"attention", choice<Attention>(), "", "One operator that keeps no scores, or separate ones"},
          {"optimizer", choice<Optimizer>(), "",
           "Adam and LAMB keep two fp32 moments a weight; by default adam"},
          {"sparsity", number(0, 0.999), "0",
           "The share of zero weights, which only hardware that skips them gains from"},
          {"routing", choice({"random", "even"}), "random",
           "Whether tokens choose experts independently, or are dealt to them in turn"},
          {"expert_skew", number(1, 65536), "1",
           "The tokens of a layer's busiest expert over those of the mean one"},
          {"speculative.draft", text(), "",
           "The model that proposes tokens: a preset, a file, or a base with changes"},
          {"speculative.tokens", count(64), "", "The tokens that it proposes a round; by default 4"},
          {"speculative.acceptance", number(0, 1), "",
           "The chance that a proposed token is accepted, if those before it were; by default 0.7"},
          {"m", count(1 << 30), "", "Rows of a matmul's left operand"},
          {"k", count(1 << 30), "", "The inner extent of a matmul"},
          {"n", count(1 << 30), "", "Columns of a matmul's right operand"},
          {"tile", extents(1 << 15), "64x64", "A stencil's tile, as 64x64 or 64x64x10"},
          {"radius", count(64), "",
           "A star stencil's reach, by default 1; 4 in three dimensions is the 25-point stencil"},
          {"elements", count(1e15), "", "A stencil's elements in all; by default one tile"},
          {"iterations", count(100000), "", "Jacobi iterations; by default 1"},
          {"encoding", choice<Encoding>(), "",
           "A stencil as a convolution (the default), a dense layer, or a halo exchange between PEs"},
          {"boundary", choice<Boundary>(), "",
           "Zero (the default), or kept by a mask after each convolution"},
          {"mode", choice<Mode>(), "",
           "Whether a graph or a stencil's layers only predict (the default), or also train"},
          {"collective", choice<Collective>(), "", "Which collective; by default all-reduce"},
          {"among", choice<Among>(), "", "Its members: all chips (the default), or the PEs of one chip"},
          {"bytes", quantity(Dimension::bytes), "",
           "A collective's whole buffer on one member; a packet, by default one cycle of a link"},
          {"file", text(), "",
           "The operators of a graph workload; a tt-metal NoC trace for traffic to replay"},
          {"pattern", choice<Pattern>(), "",
           "Where packets go; by default uniform. neighbor sends each to all four"},
          {"packets", count(1e9), "", "Packets a PE; by default 1"},
          {"load", number(1e-6, 1), "",
           "A PE's offered share of one link; by default it sends as fast as it can"},
          {"seed", count(1e15).or_zero(), "", "The seed of destinations and times; by default 1"},
      }};
  return schema;
}

Workload read_workload(Keys& keys, const Keys& model, const System& system) {
  WorkloadReader reader(keys);
  const WorkloadKind kind = reader.choice("kind", WorkloadKind::prefill);
  const std::string user = fmt::format("a {} workload", name_of(kind));
  Workload workload;
  if (kind < WorkloadKind::collective) {
    read_formats(reader, workload, kind, system);
  } else {
    // Nothing is computed, so any format that the system has will do.
    const auto& rates = system.pe.matrix.rates;
    workload.formats.precision = static_cast<Format>(std::ranges::max_element(rates) - rates.begin());
  }
  if (kind > WorkloadKind::generate) Reader(model, model_schema()).reject_unread(user);
  if (kind <= WorkloadKind::generate) {
    workload.kind = read_transformer(reader, keys, kind, resolve_model(keys, model), workload, system);
  } else if (kind == WorkloadKind::matmul) {
    workload.kind = Matmul{reader.in().count("m"), reader.in().count("k"), reader.in().count("n")};
  } else if (kind == WorkloadKind::stencil) {
    workload.kind = read_stencil(reader, workload);
  } else if (kind == WorkloadKind::graph) {
    workload.kind = read_graph(reader, workload, system);
  } else if (kind == WorkloadKind::collective) {
    const CollectiveCall call{reader.choice("collective", Collective::all_reduce), reader.in().bytes("bytes"),
                              reader.choice("among", Among::chips)};
    workload.kind = call;
    if (call.among == Among::pes && call.sums()) {
      const Format widest = system.pe.matrix.native(Format::fp32).value_or(system.compiler.precision);
      workload.formats.precision = workload.formats.activations = reader.format("precision", widest, system);
    }
  } else {
    read_traffic(reader, workload, system);
  }
  reader.in().reject_unread(user);
  return workload;
}

}  // namespace dfsim
