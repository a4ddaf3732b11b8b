#include "mapping/settings.h"

#include "base/text.h"

namespace dfsim {
namespace {

TierId read_tier(Reader& in, std::string_view key, const System& system) {
  if (!in.has(key)) return sram;
  const Entry entry = in.entry(key);
  std::vector<std::string_view> valid{"sram"};
  for (const MemoryTier& tier : system.tiers) valid.push_back(tier.name);
  for (const TierId tier : system.memories()) {
    if (same_name(valid[tier + 1], entry.text)) return tier;
  }
  entry.reject("the system has no such memory. " + choices_for(entry.text, valid));
}

}  // namespace

const Schema& mapping_schema() {
  using namespace types;
  static const Schema schema{
      "mapping",
      {
          {"strategy", text(), "", "How the workload is mapped; by default the system's own compiler"},
          {"dp", count(1 << 20), "", "Data-parallel replicas; dp x tp x pp is the number of chips"},
          {"tp", count(1 << 20), "", "Chips that share each operator"},
          {"pp", count(1 << 16), "", "Pipeline stages, each of tp chips"},
          {"ep", count(1 << 16), "",
           "Chips of a stage that the experts are divided over; it divides dp x tp"},
          {"replicas", count(1024), "1", "Copies of the model on one chip"},
          {"micro_batch", count(most_in_a_micro_batch), "",
           "Sequences, samples or tiles that move through the machine together"},
          {"chunk", count(1 << 26), "", "Tokens of a sequence that move through the machine together"},
          {"virtual_stages", count(64), "1", "Stages that each pipeline chip takes turns with"},
          {"layers_per_stage", counts(10000), "", "Layers of each stage; by default the stages are balanced"},
          {"schedule", choice<Schedule>(), "", "The order of forward and backward passes in a pipeline"},
          {"recompute", choice<Recompute>(), "", "What the backward pass computes again instead of keeping"},
          {"sequence_parallel", flag(), "false", "Also divide norms and residuals over the tp chips"},
          {"optimizer", choice<OptimizerPlace>(), "",
           "Its state: with the weights, divided over dp, or divided and in the next slower memory"},
          {"place.weights", text(), "", "The memory for weights and their gradients: sram, or a tier's name"},
          {"place.kv", text(), "", "The memory for the KV cache"},
          {"place.activations", text(), "", "The memory for activations"},
          {"dispatch", choice<Dispatch>(), "",
           "Whether the host launches each kernel, or the device replays a trace"},
          {"pe_budget", count(1 << 24), "", "The PEs of a chip that may be used, with their share of SRAM"},
          {"level", choice<Level>(), "",
           "A section an operator, a section a module, or the whole graph cut by capacity"},
          {"placement", choice<Arrangement>(), "", "Kernels next to those they feed, or in random order"},
          {"seed", count(1e15).or_zero(), "1", "The seed of a shuffled placement"},
          {"grid", extents(4096), "", "The cores of a tiled matmul: 13x10 splits n over 13 and m over 10"},
          {"fidelity", choice({"LoFi", "HiFi2", "HiFi3", "HiFi4"}), "",
           "One to four passes over each product; by default as its format needs"},
          {"kernel", choice<Tuning>(), "default", "A tuned matmul takes deeper slabs of its operands"},
          {"layout", choice<TensorLayout>(), "interleaved",
           "Operands in off-chip memory, or the left one and the output in the cores' own"},
          {"call", choice<Call>(), "resident",
           "Operands on the device; or sent from the host and tiled; or that and compilation"},
          {"algorithm", choice<Algorithm>(), "auto",
           "How collectives run; auto follows the topology and the size"},
          {"chunks", count(1024), "1", "Pieces that each message of a ring or tree is pipelined in"},
          {"file", text(), "", "A mapping of one's own, as `dfsim run --save-mapping` writes it"},
          {"disable_passes", list(), "", "Optional passes to leave out, for an ablation"},
      }};
  return schema;
}

Settings read_settings(const Keys& keys, const System& system) {
  Reader in(keys, mapping_schema());
  Settings settings{
      .dp = in.count_or("dp", 1),
      .tp = in.count_or("tp", 1),
      .pp = in.count_or("pp", 1),
      .ep = in.count_or("ep", 1),
      .replicas = in.count("replicas"),
      .micro_batch = in.count_or("micro_batch", 1),
      .chunk = in.count_or("chunk", 0),
      .virtual_stages = in.count("virtual_stages"),
      .layers_per_stage = in.has("layers_per_stage") ? in.counts("layers_per_stage") : std::vector<Count>{},
      .schedule = in.choice_or("schedule", Schedule::one_f_one_b),
      .recompute = in.choice_or("recompute", Recompute::none),
      .sequence_parallel = in.flag("sequence_parallel"),
      .optimizer = in.choice_or("optimizer", OptimizerPlace::resident),
      .place = {.weights = read_tier(in, "place.weights", system),
                .kv = read_tier(in, "place.kv", system),
                .activations = read_tier(in, "place.activations", system)},
      .dispatch = in.choice_or("dispatch", Dispatch::trace),
      .level = in.choice_or("level", Level::o1),
      .placement = in.choice_or("placement", Arrangement::adjacent),
      .seed = in.count("seed"),
      .algorithm = in.choice<Algorithm>("algorithm"),
      .chunks = in.count("chunks"),
      .grid = in.has("grid") ? std::optional(in.grid("grid")) : std::nullopt,
      .kernel = in.choice<Tuning>("kernel"),
      .layout = in.choice<TensorLayout>("layout"),
      .call = in.choice<Call>("call")};
  if (in.has("seed") && settings.placement == Arrangement::adjacent)
    in.entry("seed").reject("only mapping.placement=shuffled uses it; remove this key");
  if (in.has("disable_passes")) settings.disabled_passes = in.list("disable_passes");
  if (settings.layout == TensorLayout::sharded && settings.place.activations != sram) {
    in.entry("place.activations").reject("mapping.layout=sharded keeps activations in sram");
  }
  settings.place.optimizer = settings.place.weights;
  if (settings.optimizer == OptimizerPlace::off_chip) {
    if (system.tiers.empty()) in.entry("optimizer").reject(system.name + " has no off-chip memory");
    settings.place.optimizer =
        std::min(settings.place.weights + 1, static_cast<TierId>(system.tiers.size()) - 1);
  }
  return settings;
}

}  // namespace dfsim
