#include "base/catalog.h"

#include <fmt/format.h>

#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/yaml.h"

namespace dfsim {

Catalog::Catalog(std::string section, std::span<const EmbeddedFile> presets, FileReader read,
                 ChangeCheck check)
    : section_(std::move(section)), presets_(presets), read_(read), check_(check) {}

std::vector<std::string_view> Catalog::names() const {
  std::vector<std::string_view> result;
  for (const EmbeddedFile& preset : presets_) result.push_back(preset.name);
  return result;
}

Keys Catalog::resolve(const std::string& name_or_file) const {
  return load({.key = section_, .text = name_or_file, .origin = "command line"}, 0);
}

Keys Catalog::resolve(Keys own, int depth) const {
  const std::string base_key = section_ + ".base";
  Keys result;
  if (const Entry* base = own.find(base_key)) {
    if (base->items) base->reject("expected one preset or file, not a list");
    if (depth > limits::bases)
      base->reject(fmt::format("past the limit of {} bases in a chain; is it a cycle?", limits::bases));
    result = load(*base, depth);
    if (check_ != nullptr && !base->is_preset()) check_(result, own, depth > 0);
  }
  own.erase(base_key);
  result.apply(own);
  return result;
}

Keys Catalog::load(const Entry& base, int depth) const {
  for (const EmbeddedFile& preset : presets_) {
    if (!same_name(preset.name, base.text)) continue;
    if (!parsed_.contains(preset.name)) {
      Keys keys = parse_yaml(preset.text, fmt::format("preset {}", preset.name), section_);
      keys.set(section_ + ".name", std::string(preset.name));
      parsed_[preset.name] = resolve(std::move(keys), depth + 1);
    }
    return parsed_[preset.name];
  }
  const std::filesystem::path file = base.folder / base.text;
  std::error_code ignored;
  if (base.text.empty() || input_type(file) == std::filesystem::file_type::not_found) {
    Entry named = base;
    named.key = section_;
    if (base.text.find('/') != std::string::npos || base.text.ends_with(".yaml") ||
        base.text.ends_with(".json"))
      named.reject("there is no file " +
                   std::filesystem::absolute(file, ignored).lexically_normal().string());
    named.reject(fmt::format("neither a preset nor a file. {}", choices_for(base.text, names())));
  }
  Keys keys = read_(file, section_);
  if (!keys.has(section_ + ".name")) keys.set(section_ + ".name", file.stem().string());
  return resolve(std::move(keys), depth + 1);
}

}  // namespace dfsim
