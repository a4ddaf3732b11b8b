#include "graph/dependencies.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/graph/topological_sort.hpp>
#include <boost/range/iterator_range_core.hpp>

#include "base/errors.h"

namespace dfsim {
namespace {

using Dag = boost::compressed_sparse_row_graph<>;

Dag dag_of(const Block& block) {
  std::vector<std::pair<std::size_t, std::size_t>> edges;
  for (const Dependency& edge : dependencies(block)) edges.emplace_back(edge.producer, edge.consumer);
  return {boost::edges_are_unsorted_multi_pass, edges.begin(), edges.end(), block.ops.size()};
}

/// Lists operators as the search finishes them, which is last first.
struct Finisher : boost::default_dfs_visitor {
  const Block* block;
  std::vector<int>* finished;

  void finish_vertex(Dag::vertex_descriptor op, const Dag& /*dag*/) const {
    finished->push_back(static_cast<int>(op));
  }
  void back_edge(Dag::edge_descriptor edge, const Dag& dag) const {
    throw InputError(fmt::format("the graph has a cycle through '{}' and '{}'",
                                 block->ops[target(edge, dag)].name, block->ops[source(edge, dag)].name));
  }
};

std::vector<int> last_first(const Block& block, const Dag& dag) {
  std::vector<int> finished;
  std::vector<boost::default_color_type> colors(block.ops.size());
  boost::depth_first_search(dag, Finisher{{}, &block, &finished}, colors.data());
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
        if (writer != op) all.push_back({writer, op, read});
      }
    }
  }
  return all;
}

std::vector<int> topological_order(const Block& block) {
  std::vector<int> order = last_first(block, dag_of(block));
  std::ranges::reverse(order);
  return order;
}

std::vector<double> path_to_end(const Block& block, const std::vector<double>& weights) {
  const Dag dag = dag_of(block);
  std::vector<double> path = weights;
  for (const int op : last_first(block, dag)) {
    for (const auto next : boost::make_iterator_range(adjacent_vertices(vertex(op, dag), dag))) {
      path[op] = std::max(path[op], weights[op] + path[next]);
    }
  }
  return path;
}

}  // namespace dfsim
