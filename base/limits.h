#pragma once

#include <cstddef>

#include "base/units.h"

/// What dfsim refuses, so that no input can take the machine's memory or hours of its time. Each limit lies
/// well above real use, and is listed in docs/limits.md.
namespace dfsim::limits {

/// A scenario, a system or a model in YAML. Values count as often as aliases repeat them.
constexpr std::size_t scenario_bytes = 1 << 20;
constexpr std::size_t scenario_values = 100'000;
constexpr std::size_t scenario_keys = 10'000;
/// A graph or a mapping.
constexpr std::size_t listing_bytes = 1 << 25;
constexpr std::size_t listing_values = 3'000'000;
/// Any YAML.
constexpr int nesting = 16;
constexpr std::size_t key_bytes = 256;
constexpr std::size_t expanded_bytes = 1 << 26;
constexpr int bases = 16;

constexpr std::size_t config_bytes = 1 << 24;
constexpr std::size_t noc_trace_bytes = 1 << 28;
constexpr std::size_t table_bytes = 1 << 24;
constexpr std::size_t table_columns = 256;
constexpr std::size_t table_cells = 1'000'000;

constexpr Count pes_a_side = 4096;
constexpr Count chips = 1 << 20;
constexpr std::size_t memory_tiers = 16;
constexpr std::size_t network_levels = 16;
/// The faults of one kind on a chip.
constexpr Count faults = 1 << 20;

constexpr Count layers = 10'000;
constexpr Count step_tokens = Count{1} << 40;
constexpr Count tensor_elements = Count{1} << 36;
constexpr Count operators = 200'000;
constexpr Count tiled_products = 2000;
constexpr Count packets = 1'000'000'000;
constexpr Count virtual_channels = 1 << 26;  ///< Of all ports, under synthetic traffic.

constexpr Count events = 2'000'000'000;
/// The threads of all copies that are simulated at once.
constexpr Count threads = 1 << 21;
constexpr Count loads = 1 << 23;
/// The hops on all routes of one collective.
constexpr Count listed_hops = 1 << 23;

constexpr Count sweep_points = 1'000'000;
constexpr Count search_variants = 1000;

}  // namespace dfsim::limits
