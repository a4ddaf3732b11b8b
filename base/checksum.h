#pragma once

#include <boost/crc.hpp>
#include <cstdint>
#include <string_view>

namespace dfsim {

/// The CRC-32 of zlib and of Python's `zlib.crc32`.
inline std::uint32_t crc32_of(std::string_view bytes) {
  boost::crc_32_type crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return crc.checksum();
}

}  // namespace dfsim
