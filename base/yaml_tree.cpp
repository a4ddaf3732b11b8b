#include "base/yaml_tree.h"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <sstream>
#include <unordered_map>
#include <utility>

#include "base/encoding.h"
#include "base/limits.h"
#include "base/text.h"

namespace dfsim {
namespace {

YamlTree::Error explained(const YAML::Exception& error, std::string_view text) {
  const std::size_t at = std::min<std::size_t>(error.mark.pos, text.size());
  const std::size_t start = at == 0 ? 0 : text.rfind('\n', at - 1) + 1;
  const std::string_view line = text.substr(start, text.find('\n', start) - start);
  std::string cause = error.msg;
  if (cause == YAML::ErrorMsg::EOF_IN_SCALAR) cause = "a quote is never closed";
  if (cause == YAML::ErrorMsg::END_OF_MAP_FLOW) cause = "a comma or a closing } is missing";
  if (cause == YAML::ErrorMsg::END_OF_SEQ_FLOW) cause = "a comma or a closing ] is missing";
  if (cause == YAML::ErrorMsg::END_OF_MAP) cause = "the indentation does not match the lines above";
  if (cause == YAML::ErrorMsg::MAP_VALUE)
    cause = "a colon is out of place; check the indentation, and that the line above is 'key: value'";
  if (line.substr(0, line.find_first_not_of(" \t")).find('\t') != std::string_view::npos)
    cause = "the line is indented with a tab; use spaces";
  const auto last_line = static_cast<int>(std::ranges::count(text, '\n')) + (text.ends_with('\n') ? 0 : 1);
  return {std::min(error.mark.line + 1, last_line),
          fmt::format("not valid YAML: {}{}", excerpt(cause),
                      trimmed(line).empty() ? "" : fmt::format(", at '{}'", excerpt(trimmed(line))))};
}

}  // namespace

class YamlTree::Builder final : public YAML::EventHandler {
 public:
  using Kind = Node::Kind;

  Builder(YamlTree& tree, std::string_view text, std::size_t most_values)
      : tree_(tree), text_(text), most_values_(most_values) {}

  void OnDocumentStart(const YAML::Mark& mark) override {
    // yaml-cpp takes a stray comma for an endless row of empty documents.
    if (std::exchange(document_start_, mark.pos) == mark.pos)
      throw YAML::ParserException(mark, "a comma is out of place");
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    // A value that was left out has the mark of whatever follows it.
    const std::string_view rest = text_.substr(std::min<std::size_t>(mark.pos, text_.size()));
    const bool written =
        rest.starts_with('~') || same_name(rest.substr(0, 4), "null") || anchor != YAML::NullAnchor;
    open(written ? Kind::null : Kind::missing, mark, anchor);
    close();
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw Error{mark.line + 1, "an alias stands inside its own anchor"};
    attach(*found->second.node, mark.line + 1, found->second.size);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    // Values are printed on terminals, and used as paths.
    const auto is_control = [](unsigned char letter) {
      return letter < ' ' && letter != '\n' && letter != '\t';
    };
    if (std::ranges::any_of(value, is_control))
      throw Error{mark.line + 1, fmt::format("'{}' holds a control character", excerpt(value))};
    open(Kind::scalar, mark, anchor, trimmed(value));
    close();
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Kind::list, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Kind::map, mark, anchor);
  }
  void OnMapEnd() override { close(); }

 private:
  /// With aliases expanded.
  struct Size {
    std::size_t values = 0;
    std::size_t bytes = 0;
  };
  struct Anchored {
    const Node* node;
    Size size;
  };
  struct Open {
    Node* node;
    YAML::anchor_t anchor;
    Size before;
  };

  void open(Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor, std::string_view text = {}) {
    Node& node =
        tree_.nodes_.emplace_back(Node{.kind = kind, .line = mark.line + 1, .text = std::string(text)});
    if (std::ssize(open_) > limits::nesting)
      throw Error{node.line, fmt::format("past the limit of {} levels of nesting", limits::nesting)};
    const Size before = size_;
    const bool is_key =
        !open_.empty() && open_.back().node->kind == Kind::map && open_.back().node->members.size() % 2 == 0;
    attach(node, node.line, {is_key ? 0U : 1U, text.size()});
    open_.push_back({&node, anchor, before});
  }

  void close() {
    const auto [node, anchor, before] = open_.back();
    open_.pop_back();
    if (anchor != YAML::NullAnchor)
      anchors_[anchor] = {
          node, {std::max<std::size_t>(size_.values - before.values, 1), size_.bytes - before.bytes}};
  }

  void attach(const Node& node, int line, Size size) {
    const auto check = [&](std::size_t amount, std::size_t limit, const char* unit) {
      if (amount > limit)
        throw Error{line,
                    fmt::format("past the limit of {} {}, with aliases expanded", with_commas(limit), unit)};
    };
    check(size_.values += size.values, most_values_, "values");
    check(size_.bytes += size.bytes, limits::expanded_bytes, "B");
    if (!open_.empty()) return open_.back().node->members.push_back(&node);
    if (node.kind == Kind::missing) return;
    if (tree_.root_->kind != Kind::missing) throw Error{line, "expected one YAML document, but more follows"};
    tree_.root_ = &node;
  }

  YamlTree& tree_;
  std::string_view text_;
  std::size_t most_values_;
  Size size_;
  int document_start_ = -1;
  std::vector<Open> open_;
  std::unordered_map<YAML::anchor_t, Anchored> anchors_;
};

YamlTree::YamlTree(const std::string& text, std::size_t most_values) {
  // Counting first spares a long parse, in which yaml-cpp may hold all tokens before it hands over one.
  const auto starts_value = [](char letter) {
    return letter == ',' || letter == '[' || letter == '{' || letter == '\n';
  };
  if (std::cmp_greater(std::ranges::count_if(text, starts_value), most_values))
    throw Error{1, fmt::format("past the limit of {} values or lines", with_commas(most_values))};
  // Without the comment, a quote that is never closed would swallow the rest of the text unnoticed.
  std::istringstream stream(text + "\n#");
  try {
    YAML::Parser parser(stream);
    Builder builder(*this, text, most_values);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    throw explained(error, text);
  }
}

}  // namespace dfsim
