#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace dfsim {

/// One YAML document. yaml-cpp's own nodes would be slower, could not be refused before memory runs out, and
/// do not tell a `null` from a value that was left out.
class YamlTree {
 public:
  struct Node {
    enum class Kind : std::uint8_t { missing, null, scalar, list, map };
    Kind kind = Kind::missing;
    int line = 0;
    std::string text;
    /// A map's are its keys and values in turn. An alias is its anchor's node.
    std::vector<const Node*> members;
  };
  struct Error {
    int line;
    std::string problem;
  };

  /// `text` is plain_text. Throws an Error.
  YamlTree(const std::string& text, std::size_t most_values);
  YamlTree(const YamlTree&) = delete;
  YamlTree& operator=(const YamlTree&) = delete;

  const Node& root() const { return *root_; }

 private:
  class Builder;

  std::deque<Node> nodes_{1};
  const Node* root_ = &nodes_.front();
};

}  // namespace dfsim
