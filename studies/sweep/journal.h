#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "scenarios/result_json.h"

namespace dfsim {

/// The finished points of a sweep, on disk, so that they outlive a kill and take no memory.
///
/// It is lines of JSON, of three kinds: a heading that names the study and the build by their hashes; a file
/// that a point has read, with its hash; and a point's row. The last two end in their checksum.
class Journal {
 public:
  /// Takes over the points that `path` holds. Throws an InputError if they are damaged, or of another study,
  /// build or input file; `restart` drops them instead. With no path, nothing outlives the process.
  Journal(const std::optional<std::filesystem::path>& path, const Keys& study, std::size_t points,
          bool restart = false);

  static std::string heading(const Keys& study);
  /// The line for a file or a row.
  static std::string line_of(const Json& record);
  static bool begins_journal(std::string_view line);
  /// The lines for the input files that this process has read since take_files_read, each only once.
  static std::string new_inputs();

  /// Adds whole lines, and returns how many were new points. Throws an InputError, which names `source`, if
  /// they are damaged or do not belong here.
  std::size_t add(std::string_view lines, const std::string& source);

  std::vector<std::size_t> pending() const;
  Json row(std::size_t point) const;
  /// Deletes the file, once the table is safe.
  void discard();

 private:
  void note(std::string_view line, long offset, const std::string& source);
  void append(std::string_view line);

  std::optional<std::filesystem::path> path_;
  std::string heading_;
  std::unique_ptr<FILE, int (*)(FILE*)> file_;
  struct Place {
    long offset = 0;
    std::size_t size = 0;
  };
  std::vector<Place> rows_;
  std::size_t finished_ = 0;
  long end_ = 0;
};

}  // namespace dfsim
