#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace dfsim::hdf5 {

/// The checksum that HDF5's Fletcher-32 filter puts after a chunk.
std::uint32_t fletcher32(std::span<const std::uint8_t> bytes);

/// Gives what HDF5's shuffle, deflate and Fletcher-32 filters would make of a chunk of rows. The library's
/// own filters take several times as long as the simulation that makes the rows.
class ChunkEncoder {
 public:
  /// `places` has, for each byte of a row in memory, its place in the packed row, or -1 for padding.
  /// The result holds until the next call.
  std::span<const std::uint8_t> encode(std::span<const std::uint8_t> rows, std::span<const int> places);

 private:
  std::vector<std::uint8_t> shuffled_;
  std::vector<std::uint8_t> deflated_;
  std::vector<std::uint8_t> workspace_;
};

}  // namespace dfsim::hdf5
