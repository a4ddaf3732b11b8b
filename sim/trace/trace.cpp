#include "sim/trace/trace.h"

#include <algorithm>
#include <tuple>

#include "arch/fabric.h"
#include "sim/trace/ends.h"
#include "sim/trace/machine.h"

namespace dfsim {
namespace {

using namespace trace;

/// Collects the rows of tables, and passes them to the file a few at a time.
template <class... Rows>
class RowBuffers {
 public:
  explicit RowBuffers(hdf5::File& file) : file_(file) {}

  template <class Row>
  Row& add(const Row& row) {
    constexpr std::size_t batch = 256;
    auto& rows = std::get<std::vector<Row>>(buffers_);
    if (rows.size() == batch) flush<Row>();
    return rows.emplace_back(row);
  }
  /// This also makes the tables that have no rows.
  void flush_all() { (flush<Rows>(), ...); }

 private:
  template <class Row>
  void flush() {
    auto& rows = std::get<std::vector<Row>>(buffers_);
    file_.append(layout_of<Row>().table, layout_of<Row>().columns, sizeof(Row), rows.data(), rows.size());
    rows.clear();
  }

  hdf5::File& file_;
  std::tuple<std::vector<Rows>...> buffers_;
};

std::int32_t narrow(Count value) {
  return static_cast<std::int32_t>(value);
}

double seconds(Ticks ticks) {
  return to_seconds(ticks).real();
}

double off_chip_bytes(const Task& task, const Program& program) {
  double bytes = 0;
  for (const TransferId stream : task.streams) bytes += program.transfers[stream].bytes.real();
  for (const auto& [channel, reserved] : task.reserved_bytes) bytes += reserved;
  return bytes;
}

}  // namespace

/// Turns the records of one step into rows.
class TraceWriter::StepWriter {
 public:
  StepWriter(TraceWriter& trace, StepPlace place, const Program& program, const System& system)
      : trace_(trace),
        place_(std::move(place)),
        program_(program),
        system_(system),
        step_(static_cast<StepIndex>(trace.written_.steps)),
        ends_(ends_of_transfers(program)),
        rows_(trace.file_) {
    for (const Resource& resource : program.resources) resources_.push_back(trace.name_id(resource.name));
    for (const Task& task : program.tasks) {
      tasks_.push_back({.step = step_,
                        .name = trace.name_id(task.name),
                        .kind = trace.name_id(task.kind),
                        .resource = name_of(task.resource),
                        .pes = narrow(program.resources[task.resource].region.pes()),
                        .flops = task.model_flops,
                        .bytes = task.sram_bytes,
                        .off_chip_bytes = off_chip_bytes(task, program),
                        .executed_flops = task.executed_flops});
    }
    for (const Transfer& transfer : program.transfers) {
      const Ends& ends = ends_[transfers_.size()];
      transfers_.push_back({.step = step_,
                            .name = trace.name_id(transfer.name),
                            .resource = name_of(transfer.hops[0].resource),
                            .from = name_of(ends.from),
                            .to = name_of(ends.to),
                            .bytes = transfer.bytes.real()});
    }
    for (const Resident& data : program.residents) memory_of(data.chip, data.tier).bytes += data.bytes.real();
    for (const auto& [where, row] : memories_) rows_.add(row);
  }

  void write(const Timeline& timeline, const std::vector<PortLoad>& loads) {
    add_structure(timeline);
    add_rows(timeline);
    add_loads(loads);
    rows_.add(
        StepRow{trace_.name_id(place_.name), place_.start_s, place_.time_s, place_.repeats, program_.rounds});
    rows_.flush_all();
  }

 private:
  void add_rows(const Timeline& timeline) {
    for (const Span& span : timeline.tasks) fill(rows_.add(tasks_[span.id]), span);
    trace_.written_.tasks += std::ssize(timeline.tasks);

    for (const Span& span : timeline.transfers)
      fill(rows_.add(transfers_[span.id]), span).to_chip = narrow(ends_[span.id].to_chip(span.chip));
    trace_.written_.transfers += std::ssize(timeline.transfers);

    const std::int32_t width = narrow(system_.routers().x);
    for (const PacketSpan& span : timeline.packets) {
      rows_.add(PacketRow{span.from % width, span.from / width, span.to % width, span.to / width,
                          at(span.start), seconds(span.end - span.start)});
    }
    for (const MemoryChange& change : timeline.memory) {
      MemoryRow& row = rows_.add(memory_of(change.chip, change.tier));
      row.time_s = at(change.time);
      row.bytes += change.held;
    }
  }

  /// Writes the parts, calls and jumps. They count rows, so this comes before `add_rows`.
  void add_structure(const Timeline& timeline) {
    auto& written = trace_.written_;
    std::map<std::pair<RoutineId, Count>, std::int32_t> part_at;
    for (const Part& part : timeline.parts) {
      part_at[{part.routine, part.chip}] = narrow(written.parts++);
      rows_.add(PartRow{step_, routine_name(part.routine), narrow(part.chip), at(part.start),
                        part.repeats * place_.repeats, written.tasks + static_cast<Count>(part.tasks),
                        written.transfers + static_cast<Count>(part.transfers),
                        written.calls + static_cast<Count>(part.calls),
                        written.jumps + static_cast<Count>(part.jumps)});
    }

    for (const Span& span : timeline.calls)
      fill(rows_.add(CallRow{step_, routine_name(span.id)}), span).part = part_at.at({span.id, span.chip});
    written.calls += std::ssize(timeline.calls);

    for (const Jump& jump : timeline.jumps) {
      rows_.add(JumpRow{step_, routine_name(jump.routine), narrow(jump.chip), at(jump.start),
                        seconds(jump.period), jump.periods});
    }
    written.jumps += std::ssize(timeline.jumps);
  }

  void add_loads(const std::vector<PortLoad>& loads) {
    const Fabric fabric(system_);
    const auto centre = [&](ResourceId resource) {
      const Region& region = program_.resources[resource].region;
      const Grid grid = system_.pe.grid;
      return fabric.node_of_pe({std::min(region.x + region.width / 2, grid.x - 1),
                                std::min(region.y + region.height / 2, grid.y - 1)});
    };
    const std::vector<const Ends*> routes = routes_between_regions();
    const double scale = place_.repeats / ticks_per_second;
    for (const PortLoad& port : loads) {
      const Resource& resource = program_.resources[port.resource];
      const ResourceRow row = rows_.add(
          ResourceRow{step_, name_of(port.resource),
                      resource.tier == sram ? Name::empty : trace_.name_id(system_.tier_name(resource.tier)),
                      narrow(port.chip), port.port, resource.cause, port.load.busy * scale,
                      port.load.waited * scale, port.load.bytes * place_.repeats});
      const auto add_link = [&](Fabric::Node from, Fabric::Node to) {
        rows_.add(LinkRow{step_, row.name, row.chip, narrow(fabric.place(from).x),
                          narrow(fabric.place(from).y), narrow(fabric.place(to).x),
                          narrow(fabric.place(to).y), row.busy_s, row.bytes});
      };
      if (resource.is_fabric && !fabric.is_ramp(port.port))
        add_link(fabric.owner(port.port), fabric.across(port.port));
      if (port.port != 0) continue;
      if (const Ends* ends = routes[port.resource]) add_link(centre(ends->from), centre(ends->to));
      const Region& region = resource.region;
      if (region.pes() == 0) continue;
      rows_.add(PlacementRow{step_, row.name, routine_name(resource.section), resource.section, row.chip,
                             region.x, region.y, region.width, region.height, resource.memory_units,
                             row.busy_s});
    }
  }

  // KEEP
  double at(Ticks time) const { return place_.start_s + seconds(time); }
  Name name_of(ResourceId resource) const { return resource == none ? Name::empty : resources_[resource]; }
  Name routine_name(RoutineId routine) const {
    return routine == none ? Name::empty : trace_.name_id(program_.routines[routine].name);
  }

  template <class Row>
  Row& fill(Row& row, const Span& span) const {
    row.chip = narrow(span.chip);
    row.cause = span.cause;
    row.start_s = at(span.start);
    row.duration_s = seconds(span.end - span.start);
    row.repeats = span.repeats * place_.repeats;
    row.copies = span.copies;
    return row;
  }

  /// The row that holds the bytes that are resident in a chip's memory.
  MemoryRow& memory_of(Count chip, TierId tier) {
    const auto [found, is_new] = memories_.try_emplace({chip, tier});
    if (is_new) {
      found->second = {step_,
                       trace_.name_id(system_.tier_name(tier)),
                       narrow(chip),
                       place_.start_s,
                       0,
                       system_.capacity(tier).real()};
    }
    return found->second;
  }

  /// By resource: the ends of a route that is set aside between two groups of PEs.
  std::vector<const Ends*> routes_between_regions() const {
    std::vector<const Ends*> routes(program_.resources.size());
    for (std::size_t transfer = 0; transfer < ends_.size(); ++transfer) {
      const Ends& ends = ends_[transfer];
      const ResourceId first = program_.transfers[transfer].hops[0].resource;
      if (first == none || ends.from == none || ends.to == none || ends.from == ends.to) continue;
      const Resource& link = program_.resources[first];
      if (link.cause == Cause::noc && !link.is_fabric) routes[first] = &ends;
    }
    return routes;
  }

  TraceWriter& trace_;
  StepPlace place_;
  const Program& program_;
  const System& system_;
  StepIndex step_;
  std::vector<Ends> ends_;
  std::vector<Name> resources_;
  /// For each task and transfer, the cells that all its rows have in common.
  std::vector<TaskRow> tasks_;
  std::vector<TransferRow> transfers_;
  std::map<std::pair<Count, TierId>, MemoryRow> memories_;
  RowBuffers<StepRow, TaskRow, TransferRow, PacketRow, ResourceRow, PlacementRow, LinkRow, MemoryRow, PartRow,
             CallRow, JumpRow>
      rows_;
};

TraceWriter::TraceWriter(const std::filesystem::path& path)
    : output_(path),
      file_(output_.temporary(), path.string(), "trace", trace_format),
      names_{{"", Name::empty}} {}

Name TraceWriter::name_id(const std::string& name) {
  // Every row of `names` is as wide as the longest.
  constexpr std::size_t longest = 500;
  return names_.try_emplace(shortened(name, longest), static_cast<Name>(names_.size())).first->second;
}

void TraceWriter::add_step(const StepPlace& place, const Program& program, const Timeline& timeline,
                           const std::vector<PortLoad>& loads, const System& system) {
  if (written_.steps == 0) file_.write_text("machine", describe_machine(system));
  StepWriter(*this, place, program, system).write(timeline, loads);
  ++written_.steps;
}

void TraceWriter::finish(const std::string& scenario, const std::string& results,
                         const std::map<std::string, std::string>& inputs) {
  std::vector<const std::string*> in_order(names_.size());
  std::size_t width = 1;
  for (const auto& [name, id] : names_) {
    in_order[index_of(id)] = &name;
    width = std::max(width, name.size());
  }
  const std::vector<hdf5::Column> columns{{"text", hdf5::Column::Type::text, 0, width}};
  std::string row;
  for (const std::string* name : in_order) {
    row.assign(*name).resize(width);
    file_.append("names", columns, width, row.data(), 1);
  }
  file_.write_text("scenario", scenario);
  file_.write_text("results", results);
  for (const auto& [key, text] : inputs) file_.write_text(key, text);
  file_.close();
  output_.commit();
}

hdf5::File open_trace(const std::filesystem::path& path) {
  return hdf5::open_stored(path, "trace", trace_format);
}

}  // namespace dfsim
