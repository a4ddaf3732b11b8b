#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "base/yaml.h"
#include "mapping/mapping.h"

/// A mapping as a file: the `mapping` keys, and what the passes decided, by the names of operators.
namespace dfsim {

struct OwnMapping {
  Keys keys;     ///< Below `mapping`.
  Keys decided;  ///< For Job::own_mapping.
};

/// `keys` are the `mapping` section that the mapping was decided with.
std::string write_own_mapping(Keys keys, const Mapping& mapping);
OwnMapping read_own_mapping(const Listing& file);

/// Turns the `shards` and `cuts` of the job's own mapping into decisions, which later passes keep.
void adopt_own_mapping(Mapping& mapping);

/// The forward operators of a graph with its layers unrolled, by the names that a mapping's file gives them.
class OperatorNames {
 public:
  struct Instance {
    std::string name;  ///< "layer.3.qkv"
    int block;
    const Op* op;
  };

  explicit OperatorNames(const Graph& graph);

  const std::vector<Instance>& all() const { return instances_; }
  /// `name` is in lower case, as keys are.
  bool has(const std::string& name) const { return numbers_.contains(name); }
  /// Rejects the entry if the graph has no such operator.
  Count number_of(const Entry& entry, const std::string& name) const;

 private:
  std::vector<Instance> instances_;
  std::unordered_map<std::string, Count> numbers_;
};

/// The name that follows the section in an entry's key. Rejects an entry without one, and shows the
/// `example`.
std::string name_in(const Entry& entry, const char* example);

}  // namespace dfsim
