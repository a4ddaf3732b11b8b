#include "mapping/settings.h"

#include <algorithm>
#include <numeric>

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

bool Settings::enables(std::string_view name) const {
  return std::ranges::none_of(disabled, [&](const std::string& other) { return same_name(other, name); });
}

Count fewest_in_a_stage(const Settings& settings) {
  const Wide chips =
      Wide{std::lcm(settings.dp, settings.fsdp)} * settings.cp * std::lcm(settings.tp, settings.tp_hidden);
  // Past the limit on chips, any number is refused.
  return std::lcm(static_cast<Count>(std::min(chips, Wide{1} << 40)), settings.ep);
}

std::vector<KeySpec> shared_mapping_keys() {
  using namespace types;
  return {
      {"strategy", text(), "", "How the workload is mapped; by default the system's own compiler"},
      {"dp", count(1 << 20), "", "Data-parallel replicas; dp x cp x tp x pp is the number of chips"},
      {"cp", count(1 << 16), "1", "Chips that share each sequence (context parallelism)"},
      {"fsdp", count(1 << 20), "1",
       "Replicas that weights, gradients and optimiser state are divided over, with their cp chips"},
      {"fsdp_stage", choice({"2", "3"}), "3", "Stage 2 leaves the weights whole"},
      {"tp", count(1 << 20), "", "Chips that share each operator"},
      {"tp_hidden", count(1 << 20), "1",
       "For tp over two axes: the neighbours in a tp group that divide the hidden width, while the rest "
       "divide heads and neurons"},
      {"pp", count(1 << 16), "", "Pipeline stages, each of tp chips"},
      {"ep", count(1 << 16), "",
       "Chips of a stage that the experts are divided over; it divides dp x cp x tp"},
      {"replicas", count(1024), "1", "Copies of the model on one chip"},
      {"micro_batch", count(most_in_a_micro_batch), "",
       "Sequences, samples or tiles that move through the machine together"},
      {"chunk", count(1 << 26), "", "Tokens of a sequence that move through the machine together"},
      {"virtual_stages", count(64), "1", "Stages that each pipeline chip takes turns with"},
      {"layers_per_stage", counts(10000), "", "Layers of each stage; by default the stages are balanced"},
      {"schedule", choice<Schedule>(), "", "The order of forward and backward passes in a pipeline"},
      {"recompute", choice<Recompute>(), "", "What the backward pass computes again instead of keeping"},
      {"sequence_parallel", flag(), "false",
       "Also divide norms and residuals over the tp chips; in training, by default as the software does"},
      {"optimizer", choice<OptimizerPlace>(), "",
       "Its state: with the weights, divided over dp, or divided and in the next slower memory"},
      {"place.weights", text(), "", "The memory for weights and their gradients: sram, or a tier's name"},
      {"place.kv", text(), "", "The memory for the KV cache"},
      {"place.activations", text(), "", "The memory for activations"},
      {"keep.weights", flag(), "",
       "Whether spare SRAM keeps a part of the weights; by default as the software does, unless "
       "place.weights is given"},
      {"keep.activations", flag(), "", "The same for activations between operators"},
      {"dispatch", choice<Dispatch>(), "",
       "Whether the host launches each kernel, or the device replays a trace"},
      {"pe_budget", count(1 << 24), "", "The PEs of a chip that may be used, with their share of SRAM"},
      {"fidelity", choice({"LoFi", "HiFi2", "HiFi3", "HiFi4"}), "",
       "One to four passes over each product; by default as its format needs"},
      {"algorithm", choice<Algorithm>(), "auto",
       "How collectives run; auto takes the fastest that the software has"},
      {"chunks", count(1024), "",
       "Pieces that each message of a ring or tree is pipelined in; by default by cost"},
      {"file", text(), "", "A mapping of one's own, as `dfsim run --save-mapping` writes it"},
      {"disable_passes", list(), "", "Optional passes to leave out, for an ablation"},
  };
}

Settings read_shared_settings(Reader& in, const System& system) {
  Settings settings;
  settings.virtual_stages = in.count("virtual_stages");
  if (in.has("layers_per_stage")) settings.layers_per_stage = in.counts("layers_per_stage");
  settings.dp = in.count_or("dp", 1);
  settings.tp = in.count_or("tp", 1);
  settings.pp = in.count_or(
      "pp", std::max<Count>(ceil_div(std::ssize(settings.layers_per_stage), settings.virtual_stages), 1));
  settings.ep = in.count_or("ep", 1);
  settings.cp = in.count("cp");
  settings.tp_hidden = in.count("tp_hidden");
  settings.fsdp = in.count("fsdp");
  settings.fsdp_stage = 2 + in.choice<Count>("fsdp_stage");
  settings.keeps_weights = in.has("keep.weights") && in.flag("keep.weights");
  settings.keeps_activations = in.has("keep.activations") && in.flag("keep.activations");
  settings.replicas = in.count("replicas");
  settings.micro_batch_size = in.count_or("micro_batch", 1);
  settings.chunk_tokens = in.count_or("chunk", 0);
  settings.schedule = in.choice_or("schedule", Schedule::one_f_one_b);
  settings.recompute = in.choice_or("recompute", Recompute::none);
  settings.sequence_parallel = in.flag("sequence_parallel");
  settings.optimizer = in.choice_or("optimizer", OptimizerPlace::resident);
  settings.weights_in = read_tier(in, "place.weights", system);
  settings.cache_in = read_tier(in, "place.kv", system);
  settings.activations_in = read_tier(in, "place.activations", system);
  settings.dispatch =
      in.choice_or("dispatch", system.software.kernels.replays ? Dispatch::trace : Dispatch::host);
  settings.algorithm = in.choice<Algorithm>("algorithm");
  settings.message_chunks = in.count_or("chunks", 0);
  if (in.has("disable_passes")) settings.disabled = in.list("disable_passes");
  if (settings.optimizer == OptimizerPlace::off_chip && system.tiers.empty())
    in.entry("optimizer").reject(system.name + " has no off-chip memory");
  return settings;
}

}  // namespace dfsim
