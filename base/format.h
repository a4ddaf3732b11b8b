#pragma once

#include <cstdint>

#include "base/names.h"
#include "base/units.h"

namespace dfsim {

/// Number formats, from the widest to the narrowest.
enum class Format : std::uint8_t { fp32, fp16, bf16, cb16, bfp8, fp8, int8, bfp4 };
constexpr auto names(Format /*tag*/) {
  return name_list("fp32", "fp16", "bf16", "cb16", "bfp8", "fp8", "int8", "bfp4");
}
constexpr std::size_t format_count = names(Format{}).size();

/// Block formats share one 8-bit exponent among 16 values, so 16 values make whole bytes in every format.
constexpr Count bytes_of_sixteen(Format format) {
  constexpr std::array<Count, format_count> bytes{64, 32, 32, 32, 17, 16, 16, 9};
  return bytes[index_of(format)];
}

constexpr Bytes size_of(Wide elements, Format format) {
  return Bytes(ceil_div(elements * bytes_of_sixteen(format), 16));
}

constexpr double bytes_per_element(Format format) {
  return real(bytes_of_sixteen(format)) / 16;
}

}  // namespace dfsim
