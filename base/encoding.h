#pragma once

#include <string>
#include <string_view>

namespace dfsim {

/// A file's bytes as UTF-8 with line feeds. No-break spaces become plain ones, and invisible marks go. Any
/// other encoding needs its byte-order mark. Throws an InputError, which starts with `name`, for what is not
/// text.
std::string plain_text(std::string bytes, std::string_view name);

/// A user's text for a message: cut short if it is long, with escapes for what a terminal would hide or obey.
std::string excerpt(std::string_view text);

}  // namespace dfsim
