#include "arch/read_system.h"

#include <fmt/format.h>

#include <algorithm>

#include "arch/system_schema.h"
#include "base/errors.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/yaml.h"

namespace dfsim {

std::span<const EmbeddedFile> embedded_systems();

namespace {

/// Calls `read(index, key)` for each key below `section`, which must be named after a number format.
template <class Read>
void by_format(Reader& in, const std::string& section, const Read& read) {
  const std::vector<std::string_view> formats = names_of<Format>();
  for (const std::string& name : in.children(section)) {
    const std::string key = fmt::format("{}.{}", section, name);
    // A design's own 4-bit float runs both kinds.
    if (name == "fp4") {
      for (const Format each : {Format::nvfp4, Format::mxfp4}) read(index_of(each), key);
      continue;
    }
    const auto format = std::ranges::find(formats, name);
    if (format == formats.end()) in.entry(key).reject("unknown number format. " + choices_for(name, formats));
    read(format - formats.begin(), key);
  }
}

Datapath read_datapath(Reader& in, const std::string& unit) {
  Datapath path{.efficiency = in.number(unit + ".efficiency")};
  by_format(in, unit + ".rate",
            [&](Count format, const std::string& key) { path.rates.at(format) = in.get<FlopRate>(key); });
  return path;
}

ProcessingElement read_pe(Reader& in) {
  const std::vector<Count> tile = in.extents("pe.matrix.tile", 3, 3);
  ProcessingElement pe{
      .grid = in.grid("pe.grid"),
      .compute_unit = in.text("pe.compute_unit"),
      .memory_unit = in.has("pe.memory_unit") ? in.text("pe.memory_unit") : "",
      .memory = in.bytes("pe.memory"),
      .reserved = in.bytes("pe.reserved"),
      .memory_bandwidth = in.get<Bandwidth>("pe.memory_bandwidth"),
      .matrix = read_datapath(in, "pe.matrix"),
      .vector = read_datapath(in, "pe.vector"),
      .tile = {tile[0], tile[1], tile[2]},
      .tile_overhead = in.get<Seconds>("pe.matrix.tile_overhead"),
      .instruction_start = in.get<Seconds>("pe.instruction_start"),
      .ramp_time = in.get<Seconds>("pe.matrix.ramp_time"),
      .attention_ramp = in.get<Seconds>("pe.matrix.attention_ramp"),
      .gather_rate = in.has("pe.gather_rate") ? in.get<Bandwidth>("pe.gather_rate") : Bandwidth(),
      .swap_time = in.get<Seconds>("pe.matrix.swap_time"),
      .attention_efficiency = in.number("pe.matrix.attention_efficiency"),
      .wide_accumulate = in.number("pe.matrix.wide_accumulate"),
      .operand_load =
          in.has("pe.matrix.operand_load") ? in.get<Bandwidth>("pe.matrix.operand_load") : Bandwidth(),
      .skips_zeros = in.flag("pe.matrix.skips_zeros"),
      .overlaps_noc = in.flag("pe.overlaps_noc"),
      .overlaps_output = in.flag("pe.overlaps_output"),
      .exposed_traffic = in.number("pe.exposed_traffic")};
  if (in.children("pe.matrix.rate").empty()) {
    throw InputError(
        "system.pe.matrix.rate is missing. Give a rate a PE for a format, such as {bf16: 1 TFLOP/s}");
  }
  if (pe.reserved >= pe.memory) {
    in.entry("pe.memory").reject("no more than system.pe.reserved, which is " + to_text(pe.reserved));
  }
  // Levels of memory are summed in 64 bits.
  if (const double most = types::quantity(Dimension::bytes).most;
      pe.memory.real() * real(pe.grid.size()) > most)
    in.entry("pe.memory")
        .reject(fmt::format("over {} PEs, that is past the limit of {}", to_text(pe.grid),
                            with_prefix(most, "B")));
  pe.passes.fill(1);
  by_format(in, "pe.matrix.passes",
            [&](Count format, const std::string& key) { pe.passes.at(format) = in.count(key); });
  const Datapath listed = pe.vector;
  for (std::size_t index = 0; index < format_count; ++index) {
    if (!listed.native(static_cast<Format>(index))) pe.vector.rates.at(index) = pe.matrix.rates.at(index);
  }
  return pe;
}

MemoryTier read_tier(Reader& in, const std::string& name) {
  const std::string key = "memory." + name + ".";
  if (name == "sram") {
    throw InputError("system.memory.sram: that name is the PEs' own memory, which system.pe.memory sets");
  }
  return {.name = name,
          .capacity = in.bytes(key + "capacity"),
          .bandwidth = in.get<Bandwidth>(key + "bandwidth"),
          .latency = in.get<Seconds>(key + "latency"),
          .efficiency = in.number(key + "efficiency"),
          .cache_efficiency = in.number(key + "cache_efficiency"),
          .access_time = in.get<Seconds>(key + "access_time"),
          .attach = in.choice<Attach>(key + "attach"),
          .controllers = read_point_groups(in, key + "controllers"),
          .duplex = in.flag(key + "duplex"),
          .automatic = in.flag(key + "automatic"),
          .update_bandwidth =
              in.has(key + "update_bandwidth") ? in.get<Bandwidth>(key + "update_bandwidth") : Bandwidth(),
          .update_latency = in.get<Seconds>(key + "update_latency"),
          .energy = in.get<Joules>(key + "energy")};
}

Host read_host(Reader& in) {
  return {
      .bandwidth = in.get<Bandwidth>("host.bandwidth"),
      .latency = in.get<Seconds>("host.latency"),
      .input_rate = in.get<Bandwidth>(in.has("host.input_rate") ? "host.input_rate" : "host.bandwidth"),
      .readback_rate = in.has("host.readback_rate") ? in.get<Bandwidth>("host.readback_rate") : Bandwidth(),
      .load_time = in.get<Seconds>("host.load_time"),
      .token_load_time = in.get<Seconds>("host.token_load_time"),
      .dispatch = in.get<Seconds>("host.dispatch"),
      .runs_ahead = in.flag("host.runs_ahead"),
      .compile_tiling = in.get<Seconds>("host.compile_tiling"),
      .compile_kernel = in.get<Seconds>("host.compile_kernel")};
}

Compiler read_compiler(Reader& in) {
  return {.strategy = in.text("compiler.strategy"),
          .precision = in.choice<Format>("compiler.precision"),
          .accumulate = in.choice<Format>("compiler.accumulate"),
          .master_weights = in.choice<Format>("compiler.master_weights"),
          .fuses_attention = in.choice<int>("compiler.attention") == 0,
          .fill = in.number("compiler.fill"),
          .min_matrix_pes = in.count("compiler.min_matrix_pes"),
          .max_kernel_pes = in.count("compiler.max_kernel_pes"),
          .tile_tokens = in.count("compiler.tile_tokens"),
          .token_interval = in.get<Seconds>("compiler.token_interval"),
          .buffer_depth = in.number("compiler.buffer_depth"),
          .slab_depth = in.count("compiler.slab_depth"),
          .window_frame_pes = in.number("compiler.window_frame_pes"),
          .window_positions = in.number("compiler.window_positions")};
}

/// Each fault that is drawn is kept, and routed round.
void limit_faults(Reader& in, const System& system) {
  for (const char* key : {"faults.dead_pe_share", "faults.slow_pe_share", "faults.dead_link_share"}) {
    const Count places =
        std::string_view(key).ends_with("link_share") ? 2 * system.routers().size() : system.pe.grid.size();
    if (in.number(key) * real(places) > real(limits::faults))
      in.entry(key).reject(
          fmt::format("that draws more than the limit of {} faults", with_commas(limits::faults)));
  }
}

std::vector<std::string> names_below(const Keys& keys, const std::string& section, std::size_t most) {
  std::vector<std::string> names = keys.children(section);
  if (names.size() > most) {
    keys.section(section + "." + names[most])
        .begin()
        ->reject(fmt::format("{} is past the limit of {} names", section, most));
  }
  return names;
}

std::string choices_among(std::string_view typed, const std::vector<std::string>& names) {
  return names.empty() ? "It has none" : choices_for(typed, {names.begin(), names.end()});
}

/// Tiers and levels have names of the user's own, so a misspelt one would be a new one.
void check_new_names(const Keys& base, const Keys& changes, bool of_file) {
  if (of_file) check_removals(base, changes);
  for (const std::string section : {"system.memory", "system.network"}) {
    const std::vector<std::string> own = names_below(changes, section, limits::memory_tiers);
    if (own.empty()) continue;
    Keys merged = base.section(section);
    const std::vector<std::string> known = merged.children(section);
    merged.apply(changes.section(section));
    const std::vector<std::string> order = merged.children(section);
    for (const std::string& name : own) {
      const std::string key = fmt::format("{}.{}", section, name);
      const auto place = std::ranges::find(order, name);
      if (std::ranges::count(known, name) > 0 || place == order.end() || merged.has(key)) continue;
      const auto has = [&](const char* part) { return merged.has(fmt::format("{}.{}", key, part)); };
      const Entry entry = *merged.section(key).begin();
      if (section == "system.memory") {
        if (has("capacity") && has("bandwidth")) continue;
        entry.reject(
            fmt::format("the base has no memory '{}', and a new one needs a capacity and a bandwidth. {}",
                        name, choices_among(name, known)));
      }
      if (!has("size") && !has("topology") && !suggestion(name, {known.begin(), known.end()}).empty()) {
        entry.reject(fmt::format("the base has no level '{}'; for a new one, give its topology. {}", name,
                                 choices_among(name, known)));
      }
      if (name == "node" || place == order.begin()) continue;
      const std::string inner = fmt::format("{}.{}", section, *(place - 1));
      if (!merged.has(inner + ".size") && !merged.has(inner + ".shape")) {
        entry.reject(
            fmt::format("this level would never be used, since {0} before it joins any number of chips; "
                        "give {0}.size, or set {0} to null",
                        inner));
      }
    }
  }
}

}  // namespace

void check_removals(const Keys& base, const Keys& changes) {
  for (const Entry& entry : changes) {
    if (!entry.unset) continue;
    system_schema().check_name(entry);
    for (const std::string section : {"system.memory", "system.network", "system.pe.matrix.rate"}) {
      if (!entry.key.starts_with(section + ".")) continue;
      const std::string_view name =
          split(std::string_view(entry.key).substr(section.size() + 1), '.').front();
      const std::string key = fmt::format("{}.{}", section, name);
      if (base.section(key).empty() && changes.children(key).empty())
        entry.reject("the system has nothing of that name to take away. " +
                     choices_among(name, base.children(section)));
    }
  }
}

const Catalog& system_catalog() {
  static const Catalog catalog("system", embedded_systems(), read_yaml, check_new_names);
  return catalog;
}

System read_system(const Keys& given) {
  Software software = read_software(given);
  const Keys keys = with_software_costs(given);
  Reader in(keys, system_schema());
  System system{.name = in.text("name"),
                .description = in.has("description") ? in.text("description") : "",
                .family = in.text("family"),
                .clock = in.get<Hertz>("clock"),
                .software = std::move(software)};
  in.set_clock(system.clock);
  system.pe = read_pe(in);
  system.noc = read_noc(in, system.clock);
  limit_faults(in, system);
  system.faults = read_faults(in, system.pe.grid, system.routers());
  for (const std::string& name : names_below(keys, "system.memory", limits::memory_tiers))
    system.tiers.push_back(read_tier(in, name));
  std::ranges::stable_sort(system.tiers, std::greater(), &MemoryTier::bandwidth);
  for (const std::string& name : names_below(keys, "system.network", limits::network_levels))
    system.network.push_back(read_level(in, name));
  std::stable_partition(system.network.begin(), system.network.end(),
                        [](const NetworkLevel& level) { return level.name == "node"; });
  system.host = read_host(in);
  system.overhead = {.kernel = in.get<Seconds>("overhead.kernel"),
                     .layout = in.get<Seconds>("overhead.layout"),
                     .section = in.get<Seconds>("overhead.section"),
                     .collective = in.get<Seconds>("overhead.collective"),
                     .experts = in.get<Seconds>("overhead.experts"),
                     .step = in.get<Seconds>("overhead.step"),
                     .prompt = in.get<Seconds>("overhead.prompt"),
                     .sample = in.get<Seconds>("overhead.sample"),
                     .update = in.get<Seconds>("overhead.update")};
  system.compiler = read_compiler(in);
  if (!in.children("power").empty()) {
    system.power = Power{.idle = in.get<Watts>("power.idle"),
                         .limit = in.has("power.limit") ? in.get<Watts>("power.limit") : Watts(),
                         .flop = in.get<Joules>("power.flop"),
                         .sram_byte = in.get<Joules>("power.sram_byte"),
                         .noc_byte = in.get<Joules>("power.noc_byte")};
    if (system.power->limit && system.power->limit <= system.power->idle)
      in.entry("power.limit").reject("no more than system.power.idle, which leaves nothing to compute with");
  }
  in.check_the_rest();
  return system;
}

Keys at_optimistic_end(const Keys& keys) {
  Keys result = keys;
  const Hertz clock = Reader(keys.section("system.clock"), system_schema()).get<Hertz>("clock");
  result.update([&](Entry& entry) {
    if (entry.high.empty() || !is_within(entry.key, "system")) return;
    const Dimension dimension =
        system_schema().find(entry.key.substr(entry.key.find('.') + 1))->type.dimension;
    const bool more_is_better = dimension == Dimension::bandwidth || dimension == Dimension::flop_rate ||
                                dimension == Dimension::frequency || entry.key.ends_with(".capacity");
    if (more_is_better &&
        parse_quantity(entry.high, dimension, clock) > parse_quantity(entry.text, dimension, clock))
      entry.text = entry.high;
  });
  return result;
}

}  // namespace dfsim
