#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <memory>
#include <span>
#include <vector>

#include "mapping/program/ticks.h"

namespace dfsim {

/// A nameless temporary file, which lasts while something points at it. Its errors are RunErrors.
class SpillFile {
 public:
  /// All spill buffers share one, so that many of them do not use up the process's descriptors.
  static std::shared_ptr<SpillFile> shared();
  SpillFile();
  SpillFile(const SpillFile&) = delete;
  SpillFile& operator=(const SpillFile&) = delete;
  ~SpillFile();

  /// Returns the offset at which the bytes lie.
  std::size_t append(std::span<const std::byte> bytes);
  void read(std::size_t offset, std::span<std::byte> bytes) const;

 private:
  int descriptor_;
  std::size_t size_ = 0;
};

/// Moves rows to other chips and times, and multiplies the repeats and copies that they stand for.
struct Shift {
  Count chips = 0;
  Ticks delay = 0;
  double repeats = 1;
  double copies = 1;

  void shift(const Shift& by) {
    *this = {chips + by.chips, delay + by.delay, repeats * by.repeats, copies * by.copies};
  }
};

/// A list of any length in bounded memory: its latest rows are held, and the others lie in a file.
/// Rows are plain data with a `shift(const Shift&)`.
template <class Row>
class SpillBuffer {
 public:
  static constexpr std::size_t rows_held = 1 << 13;

  /// Reads the rows once, in order.
  class Reader {
   public:
    explicit Reader(const SpillBuffer& spilled) : source_(&spilled) { refill(); }
    const Row& operator*() const { return rows_.front(); }
    void operator++() {
      rows_ = rows_.subspan(1);
      if (rows_.empty()) refill();
    }
    bool operator==(std::default_sentinel_t /*end*/) const { return rows_.empty(); }

   private:
    void refill() {
      if (next_ == source_->blocks_.size()) rows_ = source_->held_;
      if (next_ < source_->blocks_.size()) {
        const Block& block = source_->blocks_[next_];
        buffer_.resize(block.rows);
        block.file->read(block.offset, std::as_writable_bytes(std::span(buffer_)));
        for (Row& row : buffer_) row.shift(block.shift);
        rows_ = buffer_;
      }
      ++next_;
    }

    const SpillBuffer* source_;
    std::size_t next_ = 0;
    std::vector<Row> buffer_;
    std::span<const Row> rows_;
  };

  Reader begin() const { return Reader(*this); }
  std::default_sentinel_t end() const { return {}; }
  std::size_t size() const { return stored_ + held_.size(); }
  bool empty() const { return size() == 0; }

  void push_back(const Row& row) {
    if (held_.size() == rows_held) store();
    held_.push_back(row);
  }

  /// What `other` has in the file is shared, not copied.
  void append(const SpillBuffer& other, const Shift& shift) {
    if (!other.blocks_.empty()) store();
    for (const Block& block : other.blocks_) blocks_.emplace_back(block).shift.shift(shift);
    stored_ += other.stored_;
    for (Row row : other.held_) {
      row.shift(shift);
      push_back(row);
    }
  }

  /// Shifts the rows from the `first` on.
  void shift_from(std::size_t first, const Shift& shift) {
    for (std::size_t row = std::max(first, stored_); row < size(); ++row) held_[row - stored_].shift(shift);
    for (std::size_t end = stored_, block = blocks_.size(); end > first; end -= blocks_[block].rows) {
      if (blocks_[--block].rows > end - first) split(block++, end - first);
      blocks_[block].shift.shift(shift);
    }
  }

 private:
  struct Block {
    std::shared_ptr<SpillFile> file;
    std::size_t offset;
    std::size_t rows;
    Shift shift;  ///< Applied as the rows are read.
  };

  void store() {
    if (held_.empty()) return;
    const std::shared_ptr<SpillFile> file = SpillFile::shared();
    blocks_.push_back({file, file->append(std::as_bytes(std::span(held_))), held_.size()});
    stored_ += held_.size();
    held_.clear();
  }

  /// Gives the last `rows` of a block one of their own.
  void split(std::size_t block, std::size_t rows) {
    Block rest = blocks_[block];
    blocks_[block].rows -= rows;
    rest.offset += blocks_[block].rows * sizeof(Row);
    rest.rows = rows;
    blocks_.insert(blocks_.begin() + block + 1, std::move(rest));
  }

  std::vector<Block> blocks_;
  std::size_t stored_ = 0;
  std::vector<Row> held_;
};

}  // namespace dfsim
