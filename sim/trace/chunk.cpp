#include "sim/trace/chunk.h"

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <array>
#include <boost/endian/conversion.hpp>
#include <cstring>

#include "base/errors.h"

namespace dfsim::hdf5 {
namespace {

constexpr std::size_t side = 16;
using Line = std::uint8_t __attribute__((vector_size(side)));
using Square = std::array<Line, side>;

/// Four of these transpose a square.
Square interleaved(const Square& lines) {
  Square result;
#pragma GCC unroll 8
  for (std::size_t line = 0; line < side / 2; ++line) {
    const Line upper = lines[line];
    const Line lower = lines[line + side / 2];
    result[2 * line] =
        __builtin_shufflevector(upper, lower, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    result[2 * line + 1] =
        __builtin_shufflevector(upper, lower, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
  }
  return result;
}

/// Writes the first byte of every row, then the second, and so on.
void shuffle(const std::uint8_t* rows, std::size_t count, std::span<const int> places, std::uint8_t* out) {
  const std::size_t size = places.size();
  const std::size_t in_squares = size < side ? 0 : count - count % side;
  for (std::size_t row = 0; row < in_squares; row += side) {
    for (std::size_t next = 0; next < size; next += side) {
      const std::size_t first = std::min(next, size - side);
      Square square;
#pragma GCC unroll 16
      for (std::size_t line = 0; line < side; ++line)
        std::memcpy(&square[line], rows + (row + line) * size + first, side);
      square = interleaved(interleaved(interleaved(interleaved(square))));
#pragma GCC unroll 16
      for (std::size_t line = 0; line < side; ++line) {
        const int place = places[first + line];
        if (place >= 0) std::memcpy(out + place * count + row, &square[line], side);
      }
    }
  }
  for (std::size_t row = in_squares; row < count; ++row) {
    for (std::size_t byte = 0; byte < size; ++byte) {
      if (places[byte] >= 0) out[places[byte] * count + row] = rows[row * size + byte];
    }
  }
}

}  // namespace

std::uint32_t fletcher32(std::span<const std::uint8_t> bytes) {
  // A sum in ones' complement is zero only if all its terms are.
  const auto reduced = [](std::uint64_t sum) { return sum == 0 ? 0 : (sum - 1) % 0xFFFF + 1; };
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    high += low += boost::endian::load_big_u16(&bytes[at]);
    if (at % (1U << 20U) == 0) high = reduced(high);
  }
  if (bytes.size() % 2 == 1) high += low += bytes.back() << 8U;
  return reduced(high) << 16U | reduced(low);
}

std::span<const std::uint8_t> ChunkEncoder::encode(std::span<const std::uint8_t> rows,
                                                   std::span<const int> places) {
  const std::size_t count = rows.size() / places.size();
  shuffled_.resize(count * (places.size() - std::ranges::count(places, -1)));
  shuffle(rows.data(), count, places, shuffled_.data());

  // What does not shrink is stored, at five bytes for each block.
  deflated_.resize(shuffled_.size() + shuffled_.size() / 16 + 1024);
  workspace_.resize(ISAL_DEF_LVL1_DEFAULT);
  isal_zstream stream;
  isal_deflate_init(&stream);
  stream.gzip_flag = IGZIP_ZLIB;
  stream.level = 1;
  stream.level_buf = workspace_.data();
  stream.level_buf_size = workspace_.size();
  stream.next_in = shuffled_.data();
  stream.next_out = deflated_.data();
  stream.avail_out = deflated_.size() - sizeof(std::uint32_t);
  // Where ISA-L's fast loop starts a stream, its output depends on the stream's address, and equal runs could
  // give different bytes. So a few go ahead by themselves: too few for that loop, and enough to be a history.
  const std::size_t ahead = std::min<std::size_t>(8, shuffled_.size());
  stream.avail_in = ahead;
  stream.flush = SYNC_FLUSH;
  const int started = isal_deflate(&stream);
  stream.avail_in = shuffled_.size() - ahead;
  stream.flush = NO_FLUSH;
  stream.end_of_stream = 1;
  if (started != COMP_OK || isal_deflate(&stream) != COMP_OK || stream.internal_state.state != ZSTATE_END)
    throw RunError("cannot compress a table");
  boost::endian::store_little_u32(stream.next_out, fletcher32({deflated_.data(), stream.total_out}));
  return {deflated_.data(), stream.total_out + sizeof(std::uint32_t)};
}

}  // namespace dfsim::hdf5
