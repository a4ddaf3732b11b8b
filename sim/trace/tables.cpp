#include "sim/trace/tables.h"

#include <boost/preprocessor/seq/for_each.hpp>
#include <boost/preprocessor/stringize.hpp>
#include <boost/preprocessor/variadic/to_seq.hpp>
#include <cstddef>
#include <type_traits>

namespace dfsim::trace {
namespace {

using hdf5::Column;

template <class Value>
void add_column(Layout& layout, const char* name, std::size_t offset) {
  Column& column = layout.columns.emplace_back(
      Column{name, sizeof(Value) == 4 ? Column::Type::int32 : Column::Type::int64, offset});
  Holds& holds = layout.holds.emplace_back(Holds::anything);
  if constexpr (std::is_same_v<Value, Cause>) {
    const auto causes = names(Cause{});
    column = {name, Column::Type::choice, offset, 0, {causes.begin(), causes.end()}};
    holds = Holds::cause;
  } else if constexpr (std::is_enum_v<Value>) {
    holds = std::is_same_v<Value, Name> ? Holds::name : Holds::step;
  } else if constexpr (std::is_floating_point_v<Value>) {
    column.type = Column::Type::real;
    holds = Holds::amount;
  }
}

}  // namespace

std::string shortened(const std::string& name, std::size_t longest) {
  if (name.size() <= longest) return name;
  std::size_t end = longest;
  while (end > 0 && (static_cast<unsigned char>(name[end]) & 0xC0U) == 0x80U) --end;
  return name.substr(0, end) + "…";
}

// A column takes its name and its type from the member of the row.
#define COLUMN(unused, Row, member) \
  add_column<decltype(Row::member)>(made, BOOST_PP_STRINGIZE(member), offsetof(Row, member));
#define TABLE(Row, table, ...)                                                  \
  template <>                                                                   \
  const Layout& layout_of<Row>() {                                              \
    static const Layout layout = [] {                                           \
      Layout made{table};                                                       \
      BOOST_PP_SEQ_FOR_EACH(COLUMN, Row, BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__)) \
      return made;                                                              \
    }();                                                                        \
    return layout;                                                              \
  }

TABLE(StepRow, "steps", name, start_s, time_s, repeats, rounds)
TABLE(TaskRow, "tasks", step, name, kind, resource, chip, pes, cause, start_s, duration_s, repeats, copies,
      flops, bytes, off_chip_bytes, executed_flops)
TABLE(TransferRow, "transfers", step, name, resource, from, to, chip, to_chip, cause, start_s, duration_s,
      repeats, copies, bytes)
TABLE(PacketRow, "packets", from_x, from_y, to_x, to_y, start_s, duration_s)
TABLE(ResourceRow, "resources", step, name, tier, chip, port, cause, busy_s, waited_s, bytes)
TABLE(PlacementRow, "placement", step, resource, section, section_id, chip, x, y, width, height, memory_units,
      busy_s)
TABLE(LinkRow, "links", step, resource, chip, from_x, from_y, to_x, to_y, busy_s, bytes)
TABLE(MemoryRow, "memory", step, tier, chip, time_s, bytes, capacity_bytes)
TABLE(PartRow, "parts", step, routine, chip, start_s, repeats, first_task, first_transfer, first_call,
      first_jump)
TABLE(CallRow, "calls", step, routine, chip, part, cause, start_s, duration_s, repeats, copies)
TABLE(JumpRow, "jumps", step, routine, chip, start_s, period_s, periods)

}  // namespace dfsim::trace
