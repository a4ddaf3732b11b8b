#pragma once

#include <array>
#include <cstdint>

#include "base/names.h"
#include "base/units.h"

namespace dfsim {

/// Number formats, from the widest to the narrowest.
enum class Format : std::uint8_t { fp32, fp16, bf16, cb16, bfp8, mxfp8, fp8, int8, bfp4, nvfp4, mxfp4, int4 };
constexpr auto names(Format /*tag*/) {
  return name_list("fp32", "fp16", "bf16", "cb16", "bfp8", "mxfp8", "fp8", "int8", "bfp4", "nvfp4", "mxfp4",
                   "int4");
}
constexpr std::size_t format_count = names(Format{}).size();

/// With their scales. The bfp formats and nvfp4 have one byte for 16 values, the mx formats one for 32, and
/// int4 two for 128.
constexpr Count bytes_of_128(Format format) {
  constexpr std::array<Count, format_count> bytes{512, 256, 256, 256, 136, 132, 128, 128, 72, 72, 68, 66};
  return bytes[index_of(format)];
}

constexpr bool is_wider(Format one, Format other) {
  return bytes_of_128(one) > bytes_of_128(other);
}

constexpr Bytes size_of(Wide elements, Format format) {
  return Bytes(ceil_div(elements * bytes_of_128(format), 128));
}

constexpr double bytes_per_element(Format format) {
  return real(bytes_of_128(format)) / 128;
}

}  // namespace dfsim
