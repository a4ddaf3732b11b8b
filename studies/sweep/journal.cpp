#include "studies/sweep/journal.h"

#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <set>

#include "base/checksum.h"
#include "base/encoding.h"
#include "base/errors.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"
#include "studies/result_table.h"

namespace dfsim {
namespace fs = std::filesystem;
namespace {

constexpr int journal_format = 1;
constexpr std::string_view format_name = "dfsim sweep journal";

/// Only one build ever compares these, so the standard library's own hash will do.
std::size_t hash_of_build() {
  std::ifstream in("/proc/self/exe", std::ios::binary);
  std::string chunk(1 << 16, '\0');
  std::size_t hash = 0;
  while (in.read(chunk.data(), std::ssize(chunk)).gcount() > 0)
    hash = hash * 31 + std::hash<std::string_view>()({chunk.data(), static_cast<std::size_t>(in.gcount())});
  return hash;
}

/// Hashes the text that the points were given, which the disk may no longer hold. Null if there is none.
Json hash_of_file(const fs::path& file) {
  try {
    return std::hash<std::string>()(read_file(file, limits::noc_trace_bytes));
  } catch (const InputError&) {
    return nullptr;
  }
}

/// What closes a line's object, after these members.
std::string seal_of(std::string_view members) {
  return fmt::format(",\"crc32\":\"{:08x}\"}}\n", crc32_of(members));
}

/// The object on a line, without its checksum.
Json unsealed(std::string_view line, const std::string& source) {
  const std::string members(line.substr(0, line.rfind(',')));
  Json record = Json::parse(members + "}", nullptr, false);
  if (line.substr(members.size()) == seal_of(members) && record.is_object()) return record;
  throw InputError(fmt::format("{} is damaged: the line that starts with '{}' does not match its checksum",
                               source, excerpt(line.substr(0, 20))));
}

}  // namespace

std::string Journal::line_of(const Json& record) {
  std::string members = to_line(record);
  members.resize(members.rfind('}'));
  return members + seal_of(members);
}

std::string Journal::heading(const Keys& study) {
  std::string text;
  for (const Entry& entry : study) {
    // The front is marked afterwards, so its goals may change.
    if (!is_within(entry.key, "pareto"))
      text += fmt::format(
          "{}={} [{}, {}] in {}\n", entry.key, entry.text, entry.low, entry.high,
          entry.folder.empty() ? fs::current_path().string() : fs::weakly_canonical(entry.folder).string());
    text += entry.shipped_file;
  }
  return to_line({{"format", format_name},
                  {"format_version", journal_format},
                  {"study", std::hash<std::string>()(text)},
                  {"build", hash_of_build()}});
}

bool Journal::begins_journal(std::string_view line) {
  // A full disk may have cut the heading short.
  const std::string start = fmt::format(R"({{"format":"{}")", format_name);
  return line.starts_with(start) || start.starts_with(line);
}

std::string Journal::new_inputs() {
  static std::set<fs::path> told;
  std::string lines;
  for (const fs::path& file : take_files_read()) {
    if (told.insert(file).second)
      lines += line_of({{"file", fs::absolute(file).string()}, {"hash", hash_of_file(file)}});
  }
  return lines;
}

Journal::Journal(const std::optional<fs::path>& path, const Keys& study, std::size_t points, bool restart)
    : path_(path),
      heading_(heading(study)),
      file_(path ? std::fopen(path->c_str(), "a+") : std::tmpfile(), std::fclose),
      rows_(points) {
  const std::string name = path ? path->string() : "a temporary file";
  if (!file_) throw InputError(fmt::format("cannot write {}: {}", name, errno_text()));
  // A lock of this kind is the process's own, so workers that are still dying do not hold it.
  if (lockf(fileno(file_.get()), F_TLOCK, 0) != 0 && (errno == EACCES || errno == EAGAIN))
    throw InputError(fmt::format("another sweep is writing {}", name));
  if (std::fseek(file_.get(), 0, SEEK_SET) != 0) throw RunError(fmt::format("cannot read {}", name));
  char* line = nullptr;
  const std::unique_ptr<char*, void (*)(char**)> owner(&line, [](char** held) { std::free(*held); });
  std::size_t capacity = 0;
  for (ssize_t size = 0; (size = getline(&line, &capacity, file_.get())) > 0; end_ += size) {
    const std::string_view text(line, size);
    if (end_ == 0 && !begins_journal(text))
      throw InputError(
          fmt::format("{} is in the way, and is not a sweep's; move it, or choose another output", name));
    if (restart || !text.ends_with('\n')) break;
    try {
      note(text, end_, name);
    } catch (const InputError& error) {
      throw InputError(
          fmt::format("{}. Undo the change to go on, or start afresh with --restart", error.what()));
    }
  }
  // A kill may have cut the last line short.
  if (ftruncate(fileno(file_.get()), end_) != 0)
    throw RunError(fmt::format("cannot write {}: {}", name, errno_text()));
  if (end_ == 0) append(heading_);
}

void Journal::note(std::string_view line, long offset, const std::string& source) {
  if (line == heading_) return;
  const Json other = begins_journal(line) ? Json::parse(line, nullptr, false) : Json();
  if (other.is_object()) {
    const bool same_build = other.value("build", Json()) == Json::parse(heading_)["build"];
    throw InputError(fmt::format("{} holds results of {}", source,
                                 same_build ? "a changed study" : "another build of dfsim"));
  }
  const Json record = unsealed(line, source);
  if (record.contains("point")) {
    const Json& point = record["point"];
    if (!point.is_number_unsigned() || point >= rows_.size() || !record.value("status", Json()).is_string())
      return;
    finished_ += rows_[point].size == 0 ? 1 : 0;
    rows_[point] = {offset, line.size()};
  } else if (record.value("file", Json()).is_string()) {
    const std::string file = record["file"];
    if (record.value("hash", Json()) != hash_of_file(file))
      throw InputError(
          fmt::format("{} holds results of a changed study: {} is no longer the same", source, file));
  }
}

void Journal::append(std::string_view line) {
  if (write(fileno(file_.get()), line.data(), line.size()) != std::ssize(line))
    throw RunError(
        fmt::format("cannot write {}: the disk may be full", path_.value_or("a temporary file").string()));
  end_ += std::ssize(line);
}

std::size_t Journal::add(std::string_view lines, const std::string& source) {
  const std::size_t before = finished_;
  for (const std::string_view part : split(lines, '\n')) {
    const std::string line = fmt::format("{}\n", part);
    if (part.empty() || line == heading_) continue;
    note(line, end_, source);
    append(line);
  }
  return finished_ - before;
}

std::vector<std::size_t> Journal::pending() const {
  std::vector<std::size_t> points;
  for (std::size_t point = 0; point < rows_.size(); ++point) {
    if (rows_[point].size == 0) points.push_back(point);
  }
  return points;
}

Json Journal::row(std::size_t point) const {
  std::string line(rows_.at(point).size, '\0');
  if (pread(fileno(file_.get()), line.data(), line.size(), rows_[point].offset) != std::ssize(line))
    throw RunError(fmt::format("cannot read back point {}: {}", point, errno_text()));
  return unsealed(line, path_.value_or("a temporary file").string());
}

void Journal::discard() {
  if (path_) fs::remove(*path_);
}

}  // namespace dfsim
