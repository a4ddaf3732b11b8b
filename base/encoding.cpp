#include "base/encoding.h"

#include <fmt/format.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include "base/errors.h"
#include "base/text.h"

namespace dfsim {
std::string plain_text(std::string bytes, std::string_view name) {
  UErrorCode status = U_ZERO_ERROR;
  const auto size = static_cast<std::int32_t>(bytes.size());
  std::string text;
  if (const char* encoding = ucnv_detectUnicodeSignature(bytes.data(), size, nullptr, &status)) {
    icu::UnicodeString(bytes.data(), size, encoding).toUTF8String(text);
  } else {
    text = std::move(bytes);
  }
  if (text.find('\0') != std::string::npos)
    throw InputError(fmt::format("{}: not a text file; save it as text in UTF-8", name));
  for (const char* ending : {"\r\n", "\r"}) replace_all(text, ending, "\n");
  for (const char* space : {"\u00A0", "\u2009", "\u202F"}) replace_all(text, space, " ");
  for (const char* mark : {"\uFEFF", "\u200B"}) replace_all(text, mark, "");
  return text;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 120;
  // fmt decodes four bytes at a time, and runs past the end of a text that stops inside a character.
  const std::string quoted = fmt::format("{:?}", std::string(text.substr(0, longest)) + "    ");
  std::string shown = quoted.substr(1, quoted.size() - 6);
  replace_all(shown, "\\\"", "\"");
  return text.size() > longest ? shown + "..." : shown;
}

}  // namespace dfsim
