#include "graph/import/user_graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "base/errors.h"
#include "base/limits.h"
#include "base/text.h"
#include "graph/import/user_ops.h"
#include "graph/ir/dependencies.h"

namespace dfsim {
namespace {

enum class Use : std::uint8_t { activation, input, weight, cache };
constexpr auto names(Use /*tag*/) {
  return name_list("activation", "input", "weight", "cache");
}

using Entries = std::vector<const Entry*>;

/// A named block, tensor or operator with its keys.
struct Definition {
  std::string name;  ///< As typed. Names that differ only in capitals are the same.
  std::string section;
  Entries entries;

  [[noreturn]] void reject(std::string_view problem) const {
    throw InputError(fmt::format("{}: {}: {}", entries.front()->origin, section, problem));
  }
};

/// Reads a definition's keys. It stays in place, since the Reader points into it.
struct DefinitionReader {
  DefinitionReader(const Definition& definition, const std::vector<KeySpec>& specs)
      : keys(keys_of(definition)), section(definition.section), schema{section, specs}, in(keys, schema) {}
  DefinitionReader(const DefinitionReader&) = delete;
  DefinitionReader& operator=(const DefinitionReader&) = delete;

  static Keys keys_of(const Definition& definition) {
    Keys keys;
    for (const Entry* entry : definition.entries) keys.append(*entry);
    return keys;
  }

  Keys keys;
  std::string section;
  Schema schema;
  Reader in;
};

/// The definitions below `section`, in the file's order. Names may hold dots, except where definitions are
/// `nested`.
std::vector<Definition> definitions_of(const Entries& entries, const std::string& section, bool nested,
                                       const char* example) {
  std::vector<Definition> definitions;
  std::unordered_map<std::string, std::size_t> places;
  for (const Entry* entry : entries) {
    const std::string& key = entry->key;
    if (!is_within(key, section)) continue;
    const std::size_t first = section.size() + 1;
    const std::size_t dot = nested ? key.find('.', first) : key.rfind('.');
    if (dot == std::string::npos || dot <= first)
      entry->reject(fmt::format("expected names with keys, such as {}", example));
    const std::string name = key.substr(first, dot - first);
    const auto [place, is_new] = places.try_emplace(name, definitions.size());
    if (is_new)
      definitions.push_back(
          {entry->note.empty() ? name : entry->note.substr(first, dot - first), key.substr(0, dot)});
    definitions[place->second].entries.push_back(entry);
  }
  return definitions;
}

Count whole_number(const Entry& entry, std::string_view text, const char* what) {
  const bool is_number =
      !text.empty() && text.size() < 12 && text.find_first_not_of("0123456789") == std::string::npos;
  const Count number = is_number ? std::stoll(std::string(text)) : 0;
  if (number == 0) entry.reject(fmt::format("'{}' is {}", text, what));
  return number;
}

/// The names that shapes may use for numbers.
class Sizes {
 public:
  explicit Sizes(const Keys& keys) {
    for (const Entry& entry : keys.section("sizes")) {
      if (entry.key == "sizes") entry.reject("expected names with numbers, such as {width: 512}");
      values_[entry.key.substr(entry.key.find('.') + 1)] = value_of(entry, entry.text);
    }
  }

  /// The value of a product, such as "4 * width".
  Count value_of(const Entry& entry, std::string_view text) const {
    double product = 1;
    for (const std::string_view factor : split(text, '*')) {
      const std::string name = lower_case(trimmed(factor));
      const auto size = values_.find(name);
      product *=
          real(size == values_.end()
                   ? whole_number(entry, name, "neither a whole number above 0 nor one of the file's sizes")
                   : size->second);
      if (product > real(limits::tensor_elements)) entry.reject("a size is at most 2^36");
    }
    return static_cast<Count>(product);
  }

 private:
  std::map<std::string, Count> values_;
};

class BlockReader {
 public:
  /// `before` is the shape that the previous block hands on, if there is one.
  BlockReader(const Definition& definition, const Sizes& sizes, const Formats& formats, bool trains,
              Shape before)
      : definition_(definition),
        sizes_(sizes),
        formats_(formats),
        trains_(trains),
        before_(std::move(before)),
        block_{.name = definition.name} {}

  /// Appends the block, adds to the count of `operators`, and returns the shape of its output.
  Shape append_to(Graph& graph, Count& operators) {
    DefinitionReader top(own_keys(), {{"repeat"}, {"output"}});
    Reader& in = top.in;
    tensors_ =
        definitions_of(definition_.entries, key("tensors"), false, "x: {shape: [128, 512], role: input}");
    for (const Definition& tensor : tensors_) declare(tensor);
    ops_ = definitions_of(definition_.entries, key("ops"), false, "up: {kind: matmul, reads: [x, w]}");
    if (ops_.empty()) reject("expected operators below 'ops'");
    const Count repeat = in.has("repeat") ? sizes_.value_of(in.entry("repeat"), in.text("repeat")) : 1;
    operators += std::ssize(ops_) * repeat;
    if (operators > limits::operators)
      reject(
          fmt::format("with repeats, the graph has more than {} operators", with_commas(limits::operators)));
    connect();
    find_ends(in);
    describe();
    const Shape& output = shapes_[block_.output.value_or(0)];
    if (repeat > 1 && elements_of(output) != elements_of(shapes_[block_.input.value_or(0)])) {
      in.entry("repeat").reject(fmt::format("the block's output {} cannot be its input {}", to_text(output),
                                            to_text(shapes_[block_.input.value_or(0)])));
    }
    choose_splits(block_, shapes_);
    graph.append(std::move(block_), repeat);
    return output;
  }

 private:
  std::string key(const char* name) const {
    return definition_.section.empty() ? name : definition_.section + "." + name;
  }
  [[noreturn]] void reject(std::string_view problem) const {
    throw InputError(
        fmt::format("{}: block '{}': {}", definition_.entries.front()->origin, definition_.name, problem));
  }

  /// A file of one block has these keys at its top, beside `sizes`.
  Definition own_keys() const {
    Definition own{definition_.name, definition_.section};
    const std::string tensors = key("tensors");
    const std::string ops = key("ops");
    for (const Entry* entry : definition_.entries) {
      if (is_within(entry->key, tensors) || is_within(entry->key, ops)) continue;
      own.entries.push_back(entry);
      if (entry->key == key("repeat") || entry->key == key("output")) continue;
      const std::string_view name = split(std::string_view(entry->key).substr(key("").size()), '.').front();
      std::vector<std::string_view> valid{"tensors", "ops", "repeat", "output"};
      if (definition_.section.empty()) valid.insert(valid.end(), {"sizes", "blocks", "version"});
      entry->reject("unknown key. " + choices_for(name, valid));
    }
    return own;
  }

  TensorId add(Tensor tensor, Shape shape, const Definition& definition) {
    shapes_.push_back(std::move(shape));
    declared_by_.push_back(&definition);
    const TensorId id = block_.add(std::move(tensor));
    ids_.emplace(lower_case(block_.tensors[id].name), id);
    return id;
  }

  void set_shape(TensorId id, Shape shape) {
    double elements = 1;
    for (const Count extent : shape) elements *= real(extent);
    if (elements > real(limits::tensor_elements))
      declared_by_[id]->reject(fmt::format("{} has more than 2^36 elements", to_text(shape)));
    block_.tensors[id].elements = elements_of(shape);
    shapes_[id] = std::move(shape);
  }

  void declare(const Definition& definition) {
    static const std::vector<KeySpec> specs{{"shape", types::list()},
                                            {"role", types::choice<Use>(), "activation"},
                                            {"format", types::choice<Format>()}};
    DefinitionReader reader(definition, specs);
    Reader& in = reader.in;
    const Use use = in.choice<Use>("role");
    if (use == Use::cache && trains_) in.entry("role").reject("training keeps no cache");
    const std::array formats{formats_.precision, formats_.precision, formats_.weights, formats_.kv};
    constexpr std::array roles{Role::activation, Role::activation, Role::weight, Role::cache};
    const TensorId id = add({.name = definition.name,
                             .format = in.choice_or("format", formats.at(index_of(use))),
                             .role = roles.at(index_of(use))},
                            {}, definition);
    const bool follows = use == Use::input && !block_.input && !before_.empty();
    if (use == Use::input && !block_.input) block_.input = id;
    if (use == Use::activation) unwritten_.insert(id);

    Shape shape = follows && !in.has("shape") ? before_ : Shape{};
    for (const std::string& extent : in.has("shape") ? in.list("shape") : std::vector<std::string>{})
      shape.push_back(sizes_.value_of(in.entry("shape"), extent));
    if (shape.empty() && use != Use::activation) definition.reject("expected a shape, such as [128, 512]");
    set_shape(id, shape);
    if (follows && elements_of(shape) != elements_of(before_))
      in.entry("shape").reject("the block before hands on " + to_text(before_));
  }

  TensorId find(const Entry& entry, const std::string& name) const {
    if (const auto found = ids_.find(lower_case(name)); found != ids_.end()) return found->second;
    std::vector<std::string_view> valid;
    for (const Tensor& tensor : block_.tensors) valid.push_back(tensor.name);
    entry.reject(fmt::format("a dangling edge: no operator writes '{}', and it is not among the tensors. {}",
                             name, suggestion(name, valid)));
  }

  /// Gives the operators their edges, which is all that their order depends on.
  void connect() {
    std::map<TensorId, const Definition*> writers;
    for (const Definition& definition : ops_) {
      DefinitionReader reader(definition, operator_keys());
      Reader& in = reader.in;
      if (!in.has("kind") || !in.has("reads") || in.list("reads").empty())
        definition.reject("an operator needs a kind, and tensors that it reads");
      const std::string name = in.has("writes") ? in.text("writes") : definition.name;
      if (!ids_.contains(lower_case(name)))
        unwritten_.insert(add({.name = name, .format = formats_.precision}, {}, definition));
      const TensorId id = ids_.at(lower_case(name));
      if (unwritten_.erase(id) == 0) {
        definition.reject(writers.contains(id)
                              ? fmt::format("'{}' is already written by '{}'", name, writers[id]->name)
                              : fmt::format("it writes '{}', which is an input, a weight or a cache", name));
      }
      writers[id] = &definition;
      block_.ops.push_back({.name = definition.name,
                            .module = lower_case(in.has("module") ? in.text("module") : block_.name),
                            .writes = {{id}}});
    }
    for (const TensorId id : unwritten_)
      declared_by_[id]->reject(
          "a dangling edge: no operator writes it. If it comes from outside, give it the role input or "
          "weight");
    for (std::size_t op = 0; op < ops_.size(); ++op) {
      DefinitionReader reader(ops_[op], operator_keys());
      Reader& in = reader.in;
      for (const std::string& name : in.list("reads"))
        block_.ops[op].reads.push_back({find(in.entry("reads"), name)});
    }
    try {
      order_ = topological_order(block_);
    } catch (const InputError& error) {
      reject(error.what());
    }
  }

  void find_ends(Reader& in) {
    if (!block_.input) reject("expected a tensor with the role input");
    std::vector<bool> read(block_.tensors.size());
    for (const Op& op : block_.ops) {
      for (const Access& access : op.reads) read[access.tensor] = true;
    }
    const TensorId output = in.has("output") ? find(in.entry("output"), in.text("output"))
                                             : block_.ops[order_.back()].writes[0].tensor;
    block_.output = output;
    for (TensorId id = 0; id < std::ssize(read); ++id) {
      if (read[id] || id == output) continue;
      declared_by_[id]->reject(
          fmt::format("a dangling edge: nothing reads '{}', and the block's output is '{}'",
                      block_.tensors[id].name, block_.tensors[output].name));
    }
  }

  /// A weight that a further operator reads is tied to the first one's, as a head is to its embedding.
  void tie(Op& op, std::vector<bool>& used) {
    for (Access& read : op.reads) {
      if (block_.role(read) == Role::activation) continue;
      if (!used[read.tensor]) {
        used[read.tensor] = true;
        continue;
      }
      Tensor twin = block_.tensors[read.tensor];
      twin.name += " in " + op.name;
      twin.tied = true;
      read.tensor = add(std::move(twin), shapes_[read.tensor], *declared_by_[read.tensor]);
    }
  }

  void describe() {
    std::vector<bool> used(block_.tensors.size());
    std::vector<Op> ordered;
    for (const int index : order_) {
      const Definition& definition = ops_[index];
      DefinitionReader reader(definition, operator_keys());
      Reader& in = reader.in;
      Op op = block_.ops[index];
      tie(op, used);
      for (Access& read : op.reads) read = block_.whole(read.tensor);
      const Shape result = describe_operator(op, in, block_, shapes_);
      for (const char* known : {"reads", "writes", "module"}) {
        if (in.has(known)) in.entry(known);
      }
      in.reject_unread("an operator of kind " + in.text("kind"));

      // A declared shape rearranges a product's result. Element-wise operators may also pool or join.
      const TensorId id = op.writes[0].tensor;
      const Shape declared = shapes_[id];
      set_shape(id, result);
      const bool is_free = op.kind == OpKind::pointwise || op.kind == OpKind::reduction;
      if (!declared.empty() && !is_free && elements_of(declared) != elements_of(result))
        declared_by_[id]->reject(
            fmt::format("its shape is {}, but '{}' writes {}", to_text(declared), op.name, to_text(result)));
      if (!declared.empty()) set_shape(id, declared);
      op.writes[0] = block_.whole(id);
      if (is_free) op.elements = std::max(op.elements, op.writes[0].elements);
      op.origin = static_cast<int>(ordered.size());
      ordered.push_back(std::move(op));
    }
    block_.ops = std::move(ordered);
  }

  const Definition& definition_;
  const Sizes& sizes_;
  const Formats& formats_;
  bool trains_;
  Shape before_;
  Block block_;
  std::vector<Definition> tensors_;
  std::vector<Definition> ops_;
  std::vector<int> order_;
  std::unordered_map<std::string, TensorId> ids_;
  std::set<TensorId> unwritten_;
  // By tensor.
  std::vector<Shape> shapes_;
  std::vector<const Definition*> declared_by_;
};

}  // namespace

Graph read_user_graph(const Listing& file, const Formats& formats, bool trains) {
  const Keys keys = file.parse();
  const Sizes sizes(keys);
  Entries entries;
  for (const Entry& entry : keys) {
    if (!is_within(entry.key, "sizes")) entries.push_back(&entry);
  }
  if (entries.empty()) throw InputError(file.name + ": expected 'tensors' and 'ops', or 'blocks' of them");
  std::vector<Definition> blocks =
      definitions_of(entries, "blocks", true, "layer: {repeat: 12, tensors: ..., ops: ...}");
  for (const Entry* entry : entries) {
    if (!blocks.empty() && !is_within(entry->key, "blocks"))
      entry->reject("beside 'blocks', a file has only 'sizes' and 'version'");
  }
  if (blocks.empty()) blocks.push_back({"layer", "", std::move(entries)});
  Count operators = 0;
  Graph graph;
  Shape handed_on;
  for (const Definition& block : blocks)
    handed_on = BlockReader(block, sizes, formats, trains, handed_on).append_to(graph, operators);
  return graph;
}

}  // namespace dfsim
