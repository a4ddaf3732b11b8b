#include "sim/trace/trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <type_traits>

#include "base/errors.h"

namespace dfsim {
namespace {

using hdf5::Column;

template <class Value>
Column column(const char* name, std::size_t offset) {
  if constexpr (std::is_same_v<Value, Cause>) {
    const auto causes = names(Cause{});
    return {name, Column::Type::choice, offset, 0, {causes.begin(), causes.end()}};
  } else if constexpr (std::is_floating_point_v<Value>) {
    return {name, Column::Type::real, offset};
  } else {
    return {name, sizeof(Value) == 4 ? Column::Type::int32 : Column::Type::int64, offset};
  }
}
#define DFSIM_COLUMN(field) column<decltype(Row::field)>(#field, offsetof(Row, field))

double at(const StepPlace& place, Ticks time) {
  return place.start_s + to_seconds(time).real();
}

/// Converts and writes a slice at a time, so that a long table is never held twice.
template <class Item, class Convert>
void write_rows(hdf5::File& file, const char* table, const std::vector<Column>& columns,
                const std::vector<Item>& items, const Convert& convert) {
  constexpr std::size_t slice = 1 << 17;
  std::vector<decltype(convert(items.front()))> rows;
  for (const Item& item : items) {
    rows.push_back(convert(item));
    if (rows.size() < slice) continue;
    file.append(table, columns, rows);
    rows.clear();
  }
  file.append(table, columns, rows);
}

}  // namespace

TraceWriter::TraceWriter(const std::filesystem::path& path)
    : output_(path), file_(hdf5::File::create(output_.temporary(), path.string())) {
  file_.set_attribute("format", "dfsim trace");
  file_.set_attribute("format_version", trace_format);
  file_.set_attribute("dfsim_version", DFSIM_VERSION);
}

std::int32_t TraceWriter::name_id(const std::string& name) {
  return names_.try_emplace(name, static_cast<std::int32_t>(names_.size())).first->second;
}

void TraceWriter::add_tasks(const StepPlace& place, const Program& program, const Timeline& timeline) {
  struct Row {
    std::int32_t step, name, kind, resource, chip;
    Cause cause;
    double start_s, duration_s, repeats, copies, flops, bytes;
  };
  std::vector<Row> templates;
  for (const Task& task : program.tasks) {
    Row row{step_, name_id(task.name), name_id(task.kind), name_id(program.resources[task.resource].name)};
    row.flops = task.model_flops;
    row.bytes = task.sram_bytes;
    templates.push_back(row);
  }
  write_rows(file_, "tasks",
             {DFSIM_COLUMN(step), DFSIM_COLUMN(name), DFSIM_COLUMN(kind), DFSIM_COLUMN(resource),
              DFSIM_COLUMN(chip), DFSIM_COLUMN(cause), DFSIM_COLUMN(start_s), DFSIM_COLUMN(duration_s),
              DFSIM_COLUMN(repeats), DFSIM_COLUMN(copies), DFSIM_COLUMN(flops), DFSIM_COLUMN(bytes)},
             timeline.tasks, [&](const Span& span) {
               Row row = templates[span.id];
               row.chip = static_cast<std::int32_t>(span.chip);
               row.cause = span.cause;
               row.start_s = at(place, span.start);
               row.duration_s = to_seconds(span.end - span.start).real();
               row.repeats = span.repeats * place.repeats;
               row.copies = span.copies;
               return row;
             });
}

void TraceWriter::add_transfers(const StepPlace& place, const Program& program, const Timeline& timeline) {
  struct Row {
    std::int32_t step, name, resource, chip;
    Cause cause;
    double start_s, duration_s, repeats, copies, bytes;
  };
  std::vector<std::pair<std::int32_t, std::int32_t>> ids;
  for (const Transfer& transfer : program.transfers) {
    const ResourceId first = transfer.hops[0].resource;
    const std::int32_t name = name_id(transfer.name);
    ids.emplace_back(name, name_id(first == none ? "" : program.resources[first].name));
  }
  write_rows(file_, "transfers",
             {DFSIM_COLUMN(step), DFSIM_COLUMN(name), DFSIM_COLUMN(resource), DFSIM_COLUMN(chip),
              DFSIM_COLUMN(cause), DFSIM_COLUMN(start_s), DFSIM_COLUMN(duration_s), DFSIM_COLUMN(repeats),
              DFSIM_COLUMN(copies), DFSIM_COLUMN(bytes)},
             timeline.transfers, [&](const Span& span) {
               return Row{step_,
                          ids[span.id].first,
                          ids[span.id].second,
                          static_cast<std::int32_t>(span.chip),
                          span.cause,
                          at(place, span.start),
                          to_seconds(span.end - span.start).real(),
                          span.repeats * place.repeats,
                          span.copies,
                          program.transfers[span.id].bytes.real()};
             });
}

void TraceWriter::add_packets(const StepPlace& place, const Timeline& timeline, const System& system) {
  struct Row {
    std::int32_t from_x, from_y, to_x, to_y;
    double start_s, duration_s;
  };
  const auto width = static_cast<std::int32_t>(system.routers().x);
  write_rows(file_, "packets",
             {DFSIM_COLUMN(from_x), DFSIM_COLUMN(from_y), DFSIM_COLUMN(to_x), DFSIM_COLUMN(to_y),
              DFSIM_COLUMN(start_s), DFSIM_COLUMN(duration_s)},
             timeline.packets, [&](const PacketSpan& span) {
               return Row{span.from % width, span.from / width,     span.to % width,
                          span.to / width,   at(place, span.start), to_seconds(span.end - span.start).real()};
             });
}

void TraceWriter::add_resources(const StepPlace& place, const Program& program,
                                const std::vector<PortLoad>& loads) {
  std::vector<std::int32_t> ids;
  ids.reserve(program.resources.size());
  for (const Resource& resource : program.resources) ids.push_back(name_id(resource.name));
  {
    struct Row {
      std::int32_t step, name, chip, port;
      Cause cause;
      double busy_s, waited_s, bytes;
    };
    write_rows(file_, "resources",
               {DFSIM_COLUMN(step), DFSIM_COLUMN(name), DFSIM_COLUMN(chip), DFSIM_COLUMN(port),
                DFSIM_COLUMN(cause), DFSIM_COLUMN(busy_s), DFSIM_COLUMN(waited_s), DFSIM_COLUMN(bytes)},
               loads, [&](const PortLoad& port) {
                 const double scale = place.repeats / ticks_per_second;
                 return Row{step_,
                            ids[port.resource],
                            static_cast<std::int32_t>(port.chip),
                            port.port,
                            program.resources[port.resource].cause,
                            port.load.busy * scale,
                            port.load.waited * scale,
                            port.load.bytes * place.repeats};
               });
  }
  struct Row {
    std::int32_t step, resource, section, chip;
    Count x, y, width, height, memory_units;
  };
  std::vector<Row> rows;
  for (const PortLoad& port : loads) {
    const Resource& resource = program.resources[port.resource];
    const Region& region = resource.region;
    if (region.pes() == 0 || port.port != 0) continue;
    rows.push_back({step_, ids[port.resource],
                    name_id(resource.section == none ? "" : program.routines[resource.section].name),
                    static_cast<std::int32_t>(port.chip), region.x, region.y, region.width, region.height,
                    resource.memory_units});
  }
  file_.append(
      "placement",
      {DFSIM_COLUMN(step), DFSIM_COLUMN(resource), DFSIM_COLUMN(section), DFSIM_COLUMN(chip), DFSIM_COLUMN(x),
       DFSIM_COLUMN(y), DFSIM_COLUMN(width), DFSIM_COLUMN(height), DFSIM_COLUMN(memory_units)},
      rows);
}

void TraceWriter::add_memory(const StepPlace& place, const Program& program, const Timeline& timeline,
                             const System& system) {
  struct Row {
    std::int32_t step, tier, chip;
    double time_s, bytes, capacity_bytes;
  };
  std::map<std::pair<Count, TierId>, double> resident;
  for (const Resident& data : program.residents) resident[{data.chip, data.tier}] += data.bytes.real();
  std::vector<MemoryChange> changes;
  changes.reserve(resident.size() + timeline.memory.size());
  for (const auto& [where, bytes] : resident) changes.push_back({where.first, where.second, 0, 0});
  changes.insert(changes.end(), timeline.memory.begin(), timeline.memory.end());
  write_rows(file_, "memory",
             {DFSIM_COLUMN(step), DFSIM_COLUMN(tier), DFSIM_COLUMN(chip), DFSIM_COLUMN(time_s),
              DFSIM_COLUMN(bytes), DFSIM_COLUMN(capacity_bytes)},
             changes, [&](const MemoryChange& change) {
               return Row{step_,
                          name_id(system.tier_name(change.tier)),
                          static_cast<std::int32_t>(change.chip),
                          at(place, change.time),
                          resident[{change.chip, change.tier}] + change.held,
                          system.capacity(change.tier).real()};
             });
}

void TraceWriter::add_folds(const StepPlace& place, const Program& program, const Timeline& timeline) {
  {
    struct Row {
      std::int32_t step, routine, chip;
      Cause cause;
      double start_s, duration_s, repeats, copies;
    };
    write_rows(file_, "calls",
               {DFSIM_COLUMN(step), DFSIM_COLUMN(routine), DFSIM_COLUMN(chip), DFSIM_COLUMN(cause),
                DFSIM_COLUMN(start_s), DFSIM_COLUMN(duration_s), DFSIM_COLUMN(repeats), DFSIM_COLUMN(copies)},
               timeline.calls, [&](const Span& span) {
                 return Row{step_,
                            name_id(program.routines[span.id].name),
                            static_cast<std::int32_t>(span.chip),
                            span.cause,
                            at(place, span.start),
                            to_seconds(span.end - span.start).real(),
                            span.repeats * place.repeats,
                            span.copies};
               });
  }
  struct Row {
    std::int32_t step, routine, chip;
    double start_s, period_s;
    Count periods;
  };
  write_rows(file_, "jumps",
             {DFSIM_COLUMN(step), DFSIM_COLUMN(routine), DFSIM_COLUMN(chip), DFSIM_COLUMN(start_s),
              DFSIM_COLUMN(period_s), DFSIM_COLUMN(periods)},
             timeline.jumps, [&](const Jump& jump) {
               return Row{step_,
                          name_id(program.routines[jump.routine].name),
                          static_cast<std::int32_t>(jump.chip),
                          at(place, jump.start),
                          to_seconds(jump.period).real(),
                          jump.periods};
             });
}

void TraceWriter::add_step(const StepPlace& place, const Program& program, const Timeline& timeline,
                           const std::vector<PortLoad>& loads, const System& system) {
  struct Row {
    std::int32_t name;
    double start_s, time_s, repeats;
    Count rounds;
  };
  file_.append(
      "steps",
      {DFSIM_COLUMN(name), DFSIM_COLUMN(start_s), DFSIM_COLUMN(time_s), DFSIM_COLUMN(repeats),
       DFSIM_COLUMN(rounds)},
      std::vector<Row>{{name_id(place.name), place.start_s, place.time_s, place.repeats, program.rounds}});
  add_tasks(place, program, timeline);
  add_transfers(place, program, timeline);
  add_packets(place, timeline, system);
  add_resources(place, program, loads);
  add_memory(place, program, timeline, system);
  add_folds(place, program, timeline);
  ++step_;
}

void TraceWriter::finish(const std::string& scenario, const std::string& results,
                         const std::map<std::string, std::string>& inputs) {
  std::size_t width = 1;
  for (const auto& [name, id] : names_) width = std::max(width, name.size());
  std::string table(width * names_.size(), '\0');
  for (const auto& [name, id] : names_) name.copy(&table[id * width], width);
  file_.append("names", {{"text", Column::Type::text, 0, width}}, width, table.data(), names_.size());
  file_.write_text("scenario", scenario);
  file_.write_text("results", results);
  for (const auto& [key, text] : inputs) file_.write_text(key, text);
  file_.close();
  output_.commit();
}

hdf5::File open_trace(const std::filesystem::path& path) {
  hdf5::File file = hdf5::File::open(path);
  const std::optional<std::int64_t> version = file.integer_attribute("format_version");
  if (file.text_attribute("format") != "dfsim trace" || !version) {
    throw InputError(fmt::format("{} is an HDF5 file, but not a dfsim trace", path.string()));
  }
  if (*version > trace_format) {
    throw InputError(fmt::format("{} is a trace of format {}, and this dfsim reads up to {}; use a newer one",
                                 path.string(), *version, trace_format));
  }
  return file;
}

}  // namespace dfsim
