#include "graph/ir/dot.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "graph/ir/dependencies.h"

namespace dfsim {
namespace {

/// Graphviz reads escapes and entities in a label, so a user's names must not form any.
std::string as_label(std::string_view text) {
  std::string result = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') result += '\\';
    result += letter == '\n' ? "\\n" : letter == '&' ? "&amp;" : std::string(1, letter);
  }
  return result + '"';
}

std::string label_of(const Block& block, const Op& op) {
  std::string label = op.name;
  for (const Product& product : op.products) {
    label += product.batch > 1 ? fmt::format("\n{} of ", product.batch) : "\n";
    label += fmt::format("{} x {} x {}", product.m, product.k, product.n);
  }
  if (op.share < 1) label += fmt::format("\n{:.3g}% of it", 100 * op.share);
  for (const auto& [role, name] : {std::pair(Role::weight, "weights"), std::pair(Role::cache, "cache")}) {
    Bytes bytes;
    for (const Access& read : op.reads) bytes += block.role(read) == role ? block.bytes(read) : Bytes();
    if (bytes) label += fmt::format("\nreads {} of {}", to_text(bytes), name);
  }
  return label;
}

}  // namespace

void DotWriter::begin_group(const std::string& label) {
  text_ += fmt::format("subgraph cluster_{} {{\nlabel={};\n", groups_++, as_label(label));
}

DotWriter::Ends DotWriter::add(const Block& block, const std::string& label, const Note& note) {
  constexpr auto colors = name_list("#dbe9f6", "#fde5cc", "#dff0d8");
  const Count base = nodes_;
  Ends ends{base, base};
  begin_group(label);
  for (const Op& op : block.ops) {
    const std::string line = note ? note(op) : "";
    if (op.phase == Phase::forward) ends.last = nodes_;
    text_ +=
        fmt::format("  n{} [label={}, fillcolor=\"{}\"{}];\n", nodes_++,
                    as_label(label_of(block, op) + (line.empty() ? "" : "\n" + line)),
                    colors.at(index_of(op.phase)), op.kind == OpKind::collective ? ", shape=hexagon" : "");
  }
  const auto tensor_label = [&](Access access) {
    return fmt::format("{}\n{}", block.tensors[access.tensor].name, to_text(block.bytes(access)));
  };
  for (const Dependency& edge : dependencies(block))
    link(base + edge.producer, base + edge.consumer, tensor_label(edge.access));
  if (block.input) {
    ends.first = nodes_++;
    text_ += fmt::format("  n{} [label={}, shape=plain, style=\"\"];\n", ends.first,
                         as_label(tensor_label(block.whole(*block.input))));
    for (Count op = 0; op < std::ssize(block.ops); ++op) {
      if (std::ranges::count(block.ops[op].reads, *block.input, &Access::tensor) > 0)
        link(ends.first, base + op, "");
    }
  }
  end_group();
  return ends;
}

void DotWriter::link(Count from, Count to, const std::string& label) {
  links_ += fmt::format("n{} -> n{} [label={}];\n", from, to, as_label(label));
}

std::string DotWriter::finish() && {
  return "digraph dfsim {\ngraph [fontname=Helvetica, labeljust=l];\n"
         "node [fontname=Helvetica, shape=box, style=filled];\nedge [fontname=Helvetica, fontsize=10];\n" +
         text_ + links_ + "}\n";
}

std::string repeated(const Block& block, Count repeat) {
  return repeat == 1 ? block.name : fmt::format("{} x {}", block.name, repeat);
}

std::string to_dot(const Graph& graph) {
  const std::vector<Count> repeats = graph.instances();
  std::set<std::pair<int, int>> links;
  for (std::size_t run = 1; run < graph.runs.size(); ++run)
    links.emplace(graph.runs[run - 1].block, graph.runs[run].block);
  DotWriter dot;
  std::vector<DotWriter::Ends> ends;
  ends.reserve(graph.blocks.size());
  for (const Block& block : graph.blocks)
    ends.push_back(dot.add(block, repeated(block, repeats[ends.size()])));
  for (const auto& [from, to] : links) dot.link(ends[from].last, ends[to].first, "");
  return std::move(dot).finish();
}

}  // namespace dfsim
