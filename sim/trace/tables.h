#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "mapping/program/ticks.h"
#include "sim/trace/hdf5.h"

/// The rows of a trace's tables, which docs/trace.md describes.
namespace dfsim::trace {

/// A row of `names`. The first is the empty text.
enum class Name : std::int32_t { empty };
/// A row of `steps`.
enum class StepIndex : std::int32_t {};

/// A name cut to about so many bytes. That of a fused kernel lists all its operators, and has no limit.
std::string shortened(const std::string& name, std::size_t longest);

/// What a column's values must be for a reader to trust them.
enum class Holds : std::uint8_t { anything, name, step, cause, amount };

struct Layout {
  const char* table;
  std::vector<hdf5::Column> columns;
  std::vector<Holds> holds;
};

/// The table of each of the rows below.
template <class Row>
const Layout& layout_of();

struct StepRow {
  Name name;
  double start_s, time_s, repeats;
  Count rounds;
};

struct TaskRow {
  StepIndex step;
  Name name, kind, resource;
  std::int32_t chip, pes;
  Cause cause;
  double start_s, duration_s, repeats, copies, flops, bytes, off_chip_bytes;
  double executed_flops;  ///< Older traces lack it; see Reader::has_executed_flops.
};

struct TransferRow {
  StepIndex step;
  Name name, resource, from, to;
  std::int32_t chip, to_chip;
  Cause cause;
  double start_s, duration_s, repeats, copies, bytes;
};

struct PacketRow {
  std::int32_t from_x, from_y, to_x, to_y;
  double start_s, duration_s;
};

struct ResourceRow {
  StepIndex step;
  Name name, tier;
  std::int32_t chip, port;
  Cause cause;
  double busy_s, waited_s, bytes;
};

struct PlacementRow {
  StepIndex step;
  Name resource, section;
  std::int32_t section_id, chip;
  Count x, y, width, height, memory_units;
  double busy_s;
};

struct LinkRow {
  StepIndex step;
  Name resource;
  std::int32_t chip, from_x, from_y, to_x, to_y;
  double busy_s, bytes;
};

struct MemoryRow {
  StepIndex step;
  Name tier;
  std::int32_t chip;
  double time_s, bytes, capacity_bytes;
};

struct PartRow {
  StepIndex step;
  Name routine;
  std::int32_t chip;
  double start_s, repeats;
  Count first_task, first_transfer, first_call, first_jump;
};

struct CallRow {
  StepIndex step;
  Name routine;
  std::int32_t chip, part;
  Cause cause;
  double start_s, duration_s, repeats, copies;
};

struct JumpRow {
  StepIndex step;
  Name routine;
  std::int32_t chip;
  double start_s, period_s;
  Count periods;
};

}  // namespace dfsim::trace
