#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/keys.h"

namespace dfsim {

/// A data file that is built into the binary.
struct EmbeddedFile {
  std::string_view name;  ///< Without folder and extension.
  std::string_view text;
};

/// The presets of one section (`system` or `model`), and the rule by which `base` builds on them or on a
/// file.
class Catalog {
 public:
  using FileReader = Keys (*)(const std::filesystem::path& file, const std::string& section);

  /// Rejects changes to a base that are valid keys, yet surely a slip.
  using ChangeCheck = void (*)(const Keys& base, const Keys& changes, bool of_file);

  Catalog(std::string section, std::span<const EmbeddedFile> presets, FileReader read,
          ChangeCheck check = nullptr);

  std::vector<std::string_view> names() const;
  /// The section's keys, laid over those of its base, its base's base and so on. `base` itself is gone.
  Keys resolve(const Keys& keys) const { return resolve(keys.section(section_), 0); }
  Keys resolve(const std::string& name_or_file) const;

 private:
  Keys resolve(Keys own, int depth) const;
  Keys load(const Entry& base, int depth) const;

  std::string section_;
  std::span<const EmbeddedFile> presets_;
  FileReader read_;
  ChangeCheck check_;
  mutable std::map<std::string_view, Keys> parsed_;
};

}  // namespace dfsim
