#include "arch/software.h"

#include <algorithm>

#include "arch/system_schema.h"
#include "base/yaml.h"

namespace dfsim {

std::span<const EmbeddedFile> embedded_software();

namespace {

/// Whether a key means the same below `software` and below `system`.
bool is_shared_key(std::string_view key) {
  constexpr auto shared =
      name_list("overhead", "host.dispatch", "host.readback_rate", "host.runs_ahead", "host.input_rate",
                "host.load_time", "host.token_load_time", "host.compile_tiling", "host.compile_kernel",
                "compiler.attention", "compiler.accumulate", "compiler.master_weights", "compiler.fill",
                "compiler.tile_tokens", "compiler.token_interval", "pe.reserved", "compiler.min_matrix_pes",
                "compiler.max_kernel_pes", "compiler.buffer_depth");
  return std::ranges::any_of(shared, [&](std::string_view section) { return is_within(key, section); });
}

/// The software's entries that a system may also have, under the system's names.
Keys shared_entries(const Keys& keys) {
  Keys shared;
  for (const Entry& entry : keys.moved("software", "system")) {
    if (is_shared_key(std::string_view(entry.key).substr(entry.key.find('.') + 1))) shared.append(entry);
  }
  return shared;
}

}  // namespace

const Schema& software_schema() {
  using namespace types;
  static const Schema schema = [] {
    Schema own{
        "software",
        {
            {"base", text(), "",
             "A preset or a software file to start from; by default the system's, or else typical"},
            {"name", text(), "custom", "What results call the software"},
            {"description", text(), "", "One line about the software"},
            {"kernels.matrix_efficiency", share(), "1",
             "The share of the hardware's best rate that its products reach"},
            {"kernels.attention_efficiency", share(), "1", "What is left of that in attention"},
            {"kernels.expert_efficiency", share(), "1",
             "What is left of that in the grouped products of experts"},
            {"kernels.vector_efficiency", share(), "1",
             "The share of the hardware's best rate that its element-wise kernels reach"},
            {"kernels.cache_efficiency", share(), "1",
             "The share of a memory's best rate at which it gathers a KV cache"},
            {"kernels.softmax_efficiency", share(), "1",
             "The share of the vector units' rate that the softmax in fused attention reaches"},
            {"kernels.attention_block", count(4096).or_zero(), "0",
             "The queries and keys that fused attention takes at a time, with its softmax beside its "
             "products; 0 if it has no such kernel"},
            {"kernels.row_rate", quantity(Dimension::bandwidth), "",
             "If a PE takes whole tokens of a norm or an activation, the rate at which it reads and writes "
             "them"},
            {"kernels.exchange_time", quantity(Dimension::time).or_zero(), "0 s",
             "A PE's time to set up the sends and receives of one exchange with other PEs, under strategy "
             "mesh and in direct stencils"},
            {"kernels.temporary_share", number(0, 1), "0",
             "The share of a PE's memory that has to hold its operands and sums of a product, which "
             "otherwise runs in passes; 0 if they stream through"},
            {"kernels.pes_per_head", count(1 << 24), "",
             "The most PEs that collect one head's KV cache, at `pe.gather_rate`; by default all"},
            {"kernels.masks_experts", flag(), "false",
             "Whether an expert at work takes all tokens, and a mask drops those that are not its own, in "
             "inference under tiled"},
            {"kernels.replays", flag(), "true",
             "Whether the device replays them, or the host launches each: the default of mapping.dispatch"},
            {"kernels.activations", choice<Format>(), "",
             "The narrowest format of activations between kernels. A product in a narrower one quantises its "
             "input"},
            {"kernels.gradients", choice<Format>(), "",
             "The format in which the weights' gradients are summed and sent; by default "
             "workload.accumulate"},
            {"spare_sram.keeps_activations", flag(), "false",
             "Whether activations stay on the chip between operators, as far as they fit"},
            {"spare_sram.keeps_weights", flag(), "false",
             "Whether the rest of the SRAM keeps a part of the weights"},
            {"spare_sram.prefetches", flag(), "false",
             "Whether the next weights are fetched while the memory would idle"},
            {"parallelisms", list(), "",
             "What dfsim may choose beside dp, of tp, pp, ep, cp, fsdp, virtual_stages, replicas and "
             "optimizer "
             "(sharded); by "
             "default all but cp and fsdp"},
            {"sequence_parallel", flag(), "false", "The default of mapping.sequence_parallel, in training"},
            {"maps_by_hand", flag(), "false",
             "Whether sections at O3 are unrolled by hand, free of compiler.max_kernel_pes and "
             "token_interval"},
            {"overlap.dp", flag(), "false",
             "Whether a layer's gradients and sharded weights travel while its neighbours compute"},
            {"overlap.ep", flag(), "false",
             "Whether all-to-alls run beside another micro-batch's work on the layer, in training"},
            {"overlap.pp", flag(), "false",
             "Whether a stage computes while it sends to the next, in training"},
            {"overlap.tp_pieces", count(64), "1",
             "Pieces in which a tp or cp collective runs beside its operator, in training; 1 for no overlap"},
            {"overlap.pe_share", number(0, 0.9), "0",
             "The share of the PEs that a collective takes from the computation beside it"},
            {"memory.reserved_share", number(0, 0.9), "0",
             "The share of the fastest off-chip memory that its runtime sets aside"},
        }};
    std::ranges::copy(collective_library_keys(), std::back_inserter(own.keys));
    std::ranges::copy_if(system_schema().keys, std::back_inserter(own.keys),
                         [](const KeySpec& spec) { return is_shared_key(spec.key); });
    return own;
  }();
  return schema;
}

const Catalog& software_catalog() {
  static const Catalog catalog("software", embedded_software(), read_yaml);
  return catalog;
}

static std::vector<std::string> read_parallelisms(Reader& in) {
  if (!in.has("parallelisms")) return {"tp", "pp", "ep", "virtual_stages", "optimizer", "replicas"};
  const std::vector<std::string_view> valid{
      "dp", "tp", "pp", "ep", "cp", "fsdp", "virtual_stages", "optimizer", "replicas"};
  std::vector<std::string> names;
  for (const std::string& name : in.list("parallelisms")) {
    if (!std::ranges::contains(valid, names.emplace_back(lower_case(name))))
      in.entry("parallelisms").reject("there is no '" + name + "'. " + choices_for(name, valid));
  }
  return names;
}

Software read_software(const Keys& keys) {
  Reader in(keys, software_schema());
  in.set_clock(Reader(keys.section("system.clock"), system_schema()).get<Hertz>("clock"));
  Software software{.name = in.text("name"),
                    .kernels = {.matrix_efficiency = in.number("kernels.matrix_efficiency"),
                                .attention_efficiency = in.number("kernels.attention_efficiency"),
                                .expert_efficiency = in.number("kernels.expert_efficiency"),
                                .vector_efficiency = in.number("kernels.vector_efficiency"),
                                .cache_efficiency = in.number("kernels.cache_efficiency"),
                                .softmax_efficiency = in.number("kernels.softmax_efficiency"),
                                .attention_block = in.count("kernels.attention_block"),
                                .row_rate = in.has("kernels.row_rate") ? in.get<Bandwidth>("kernels.row_rate")
                                                                       : Bandwidth(),
                                .exchange_time = in.get<Seconds>("kernels.exchange_time"),
                                .temporary_share = in.number("kernels.temporary_share"),
                                .pes_per_head = in.count_or("kernels.pes_per_head", 0),
                                .masks_experts = in.flag("kernels.masks_experts"),
                                .replays = in.flag("kernels.replays")},
                    .spare_sram = {in.flag("spare_sram.keeps_activations"),
                                   in.flag("spare_sram.keeps_weights"), in.flag("spare_sram.prefetches")},
                    .overlap = {in.flag("overlap.dp"), in.flag("overlap.ep"), in.flag("overlap.pp"),
                                in.count("overlap.tp_pieces"), in.number("overlap.pe_share")},
                    .collectives = read_collective_library(in),
                    .reserved_share = in.number("memory.reserved_share"),
                    .sequence_parallel = in.flag("sequence_parallel"),
                    .maps_by_hand = in.flag("maps_by_hand")};
  if (in.has("kernels.activations")) software.kernels.activations = in.choice<Format>("kernels.activations");
  if (in.has("kernels.gradients")) software.kernels.gradients = in.choice<Format>("kernels.gradients");
  software.parallelisms = read_parallelisms(in);
  in.check_the_rest();
  return software;
}

void resolve_software(Keys& keys, Keys given, bool training, std::string_view otherwise) {
  if (!given.has("software.base")) {
    const Entry* named = keys.find(training ? "system.software.training" : "system.software.inference");
    if (named == nullptr)
      named = keys.find(training ? "system.software.inference" : "system.software.training");
    Entry base = named != nullptr ? *named : Entry{.text = std::string(otherwise), .origin = "default"};
    base.key = "software.base";
    given.set(std::move(base));
  }
  keys.apply(software_catalog().resolve(given));
  for (const Entry& entry : shared_entries(keys)) {
    if (const Entry* own = keys.find(entry.key); own != nullptr && own->is_preset()) keys.erase(entry.key);
  }
}

Keys with_software_costs(Keys keys) {
  for (const Entry& entry : shared_entries(keys)) {
    if (!keys.has(entry.key)) keys.append(entry);
  }
  return keys;
}

}  // namespace dfsim
