#include "base/encoding.h"

#include <fmt/format.h>
#include <iconv.h>

#include "base/errors.h"
#include "base/text.h"

namespace dfsim {
namespace {

std::string from_utf16(std::string bytes, std::string_view name) {
  std::string text(bytes.size() / 2 * 3, '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  iconv(converter, &in, &unread, &out, &room);
  iconv_close(converter);
  if (unread > 0) throw InputError(fmt::format("{}: its UTF-16 is damaged; save it as UTF-8", name));
  text.resize(text.size() - room);
  return text;
}

}  // namespace

std::string plain_text(std::string bytes, std::string_view name) {
  std::string text = std::move(bytes);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) text = from_utf16(std::move(text), name);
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
