#include "graph/ir/dependencies.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/graph/topological_sort.hpp>
#include <boost/range/iterator_range_core.hpp>
#include <ranges>

#include "base/errors.h"

namespace dfsim {
namespace {

using Dag = boost::compressed_sparse_row_graph<>;

/// Edges lead from consumers to producers, so that operators which are in order stay so.
Dag dag_of(const Block& block) {
  std::vector<std::pair<std::size_t, std::size_t>> edges;
  for (const Dependency& edge : dependencies(block)) edges.emplace_back(edge.consumer, edge.producer);
  return {boost::edges_are_unsorted_multi_pass, edges.begin(), edges.end(), block.ops.size()};
}

/// Lists operators as the search finishes them: each after all that its edges lead to.
struct Finisher : boost::default_dfs_visitor {
  const Block* block;
  std::vector<int>* finished;
  std::vector<int> path;

  void discover_vertex(Dag::vertex_descriptor op, const Dag& /*dag*/) {
    path.push_back(static_cast<int>(op));
  }
  void finish_vertex(Dag::vertex_descriptor op, const Dag& /*dag*/) {
    path.pop_back();
    finished->push_back(static_cast<int>(op));
  }
  void back_edge(Dag::edge_descriptor edge, const Dag& dag) const {
    const auto first = static_cast<int>(target(edge, dag));
    constexpr Count most_named = 20;
    const auto end = std::find(path.rbegin(), path.rend(), first);
    std::string cycle = block->ops[first].name;
    for (auto op = path.rbegin(); op != end && op - path.rbegin() < most_named; ++op)
      cycle += " -> " + block->ops[*op].name;
    if (end - path.rbegin() > most_named) cycle += " -> ...";
    throw InputError(fmt::format("the graph has a cycle: {} -> {}", cycle, block->ops[first].name));
  }
};

std::vector<int> producers_first(const Block& block, const Dag& dag) {
  std::vector<int> finished;
  std::vector<boost::default_color_type> colors(block.ops.size());
  boost::depth_first_search(dag, Finisher{{}, &block, &finished, {}}, colors.data());
  return finished;
}

}  // namespace

std::vector<Dependency> dependencies(const Block& block) {
  std::vector<std::vector<int>> writers(block.tensors.size());
  for (int op = 0; op < std::ssize(block.ops); ++op) {
    for (const Access& write : block.ops[op].writes) {
      if (block.role(write) == Role::activation || block.role(write) == Role::cache)
        writers[write.tensor].push_back(op);
    }
  }
  std::vector<Dependency> all;
  for (int op = 0; op < std::ssize(block.ops); ++op) {
    for (const Access& read : block.ops[op].reads) {
      for (const int writer : writers[read.tensor]) {
        if (writer != op || block.role(read) == Role::activation) all.push_back({writer, op, read});
      }
    }
  }
  return all;
}

std::vector<int> topological_order(const Block& block) {
  return producers_first(block, dag_of(block));
}

std::vector<double> path_to_end(const Block& block, const std::vector<double>& weights) {
  const Dag dag = dag_of(block);
  const std::vector<int> order = producers_first(block, dag);
  std::vector<double> path = weights;
  for (const auto op : order | std::views::reverse) {
    for (const auto producer : boost::make_iterator_range(adjacent_vertices(vertex(op, dag), dag)))
      path[producer] = std::max(path[producer], weights[producer] + path[op]);
  }
  return path;
}

}  // namespace dfsim
