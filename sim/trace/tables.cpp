#include "sim/trace/tables.h"

#include <cstddef>
#include <type_traits>

namespace dfsim::trace {
namespace {

using hdf5::Column;

struct Field {
  Column column;
  Holds holds;
};

template <class Value>
Field field(const char* name, std::size_t offset) {
  if constexpr (std::is_same_v<Value, Cause>) {
    const auto causes = names(Cause{});
    return {{name, Column::Type::choice, offset, 0, {causes.begin(), causes.end()}}, Holds::cause};
  } else if constexpr (std::is_enum_v<Value>) {
    return {{name, Column::Type::int32, offset}, std::is_same_v<Value, Name> ? Holds::name : Holds::step};
  } else if constexpr (std::is_floating_point_v<Value>) {
    return {{name, Column::Type::real, offset}, Holds::amount};
  } else {
    return {{name, sizeof(Value) == 4 ? Column::Type::int32 : Column::Type::int64, offset}, Holds::anything};
  }
}
#define FIELD(name) field<decltype(name)>(#name, offsetof(Row, name))

Layout layout_of(const char* table, const std::vector<Field>& fields) {
  Layout layout{table};
  for (const Field& field : fields) {
    layout.columns.push_back(field.column);
    layout.holds.push_back(field.holds);
  }
  return layout;
}

}  // namespace

std::string shortened(const std::string& name, std::size_t longest) {
  if (name.size() <= longest) return name;
  std::size_t end = longest;
  while (end > 0 && (static_cast<unsigned char>(name[end]) & 0xC0U) == 0x80U) --end;
  return name.substr(0, end) + "…";
}

const Layout& StepRow::layout() {
  using Row = StepRow;
  static const Layout layout =
      layout_of("steps", {FIELD(name), FIELD(start_s), FIELD(time_s), FIELD(repeats), FIELD(rounds)});
  return layout;
}

const Layout& TaskRow::layout() {
  using Row = TaskRow;
  static const Layout layout =
      layout_of("tasks", {FIELD(step), FIELD(name), FIELD(kind), FIELD(resource), FIELD(chip), FIELD(pes),
                          FIELD(cause), FIELD(start_s), FIELD(duration_s), FIELD(repeats), FIELD(copies),
                          FIELD(flops), FIELD(bytes), FIELD(off_chip_bytes)});
  return layout;
}

const Layout& TransferRow::layout() {
  using Row = TransferRow;
  static const Layout layout =
      layout_of("transfers", {FIELD(step), FIELD(name), FIELD(resource), FIELD(from), FIELD(to), FIELD(chip),
                              FIELD(to_chip), FIELD(cause), FIELD(start_s), FIELD(duration_s), FIELD(repeats),
                              FIELD(copies), FIELD(bytes)});
  return layout;
}

const Layout& PacketRow::layout() {
  using Row = PacketRow;
  static const Layout layout = layout_of(
      "packets", {FIELD(from_x), FIELD(from_y), FIELD(to_x), FIELD(to_y), FIELD(start_s), FIELD(duration_s)});
  return layout;
}

const Layout& ResourceRow::layout() {
  using Row = ResourceRow;
  static const Layout layout =
      layout_of("resources", {FIELD(step), FIELD(name), FIELD(tier), FIELD(chip), FIELD(port), FIELD(cause),
                              FIELD(busy_s), FIELD(waited_s), FIELD(bytes)});
  return layout;
}

const Layout& PlacementRow::layout() {
  using Row = PlacementRow;
  static const Layout layout = layout_of(
      "placement", {FIELD(step), FIELD(resource), FIELD(section), FIELD(section_id), FIELD(chip), FIELD(x),
                    FIELD(y), FIELD(width), FIELD(height), FIELD(memory_units), FIELD(busy_s)});
  return layout;
}

const Layout& LinkRow::layout() {
  using Row = LinkRow;
  static const Layout layout =
      layout_of("links", {FIELD(step), FIELD(resource), FIELD(chip), FIELD(from_x), FIELD(from_y),
                          FIELD(to_x), FIELD(to_y), FIELD(busy_s), FIELD(bytes)});
  return layout;
}

const Layout& MemoryRow::layout() {
  using Row = MemoryRow;
  static const Layout layout = layout_of(
      "memory", {FIELD(step), FIELD(tier), FIELD(chip), FIELD(time_s), FIELD(bytes), FIELD(capacity_bytes)});
  return layout;
}

const Layout& PartRow::layout() {
  using Row = PartRow;
  static const Layout layout =
      layout_of("parts", {FIELD(step), FIELD(routine), FIELD(chip), FIELD(start_s), FIELD(repeats),
                          FIELD(first_task), FIELD(first_transfer), FIELD(first_call), FIELD(first_jump)});
  return layout;
}

const Layout& CallRow::layout() {
  using Row = CallRow;
  static const Layout layout =
      layout_of("calls", {FIELD(step), FIELD(routine), FIELD(chip), FIELD(part), FIELD(cause), FIELD(start_s),
                          FIELD(duration_s), FIELD(repeats), FIELD(copies)});
  return layout;
}

const Layout& JumpRow::layout() {
  using Row = JumpRow;
  static const Layout layout = layout_of(
      "jumps", {FIELD(step), FIELD(routine), FIELD(chip), FIELD(start_s), FIELD(period_s), FIELD(periods)});
  return layout;
}

}  // namespace dfsim::trace
