#include <algorithm>
#include <map>
#include <utility>

#include "mapping/passes/more_axes.h"
#include "mapping/passes/passes.h"

namespace dfsim::passes {
namespace {

class TensorSharder {
 public:
  TensorSharder(Block& block, Count ways, bool sequence_parallel)
      : block_(block), whole_(block.tensors), ways_(ways), sequence_parallel_(sequence_parallel) {}

  void run() {
    for (Tensor& tensor : block_.tensors) tensor.elements = share(tensor, tensor.elements);
    for (Op& op : std::exchange(block_.ops, {})) shard(std::move(op));
  }

 private:
  /// The residual stream and what else every chip of the group has whole, unless it is divided by token.
  static bool is_replicated(const Tensor& tensor) { return tensor.role == Role::activation && !tensor.split; }
  bool by_token(const Tensor& tensor) const { return sequence_parallel_ && is_replicated(tensor); }
  Wide share(const Tensor& tensor, Wide elements) const {
    return by_token(tensor) ? ceil_div(elements, ways_) : tensor.split.share(elements, ways_);
  }

  void shard(Op op) {
    const bool by_rows = sequence_parallel_ && !op.split && op.phase != Phase::update;
    for (Product& product : op.products) {
      Count& extent = product.extent(product.split_axis);
      if (product.kv_heads > 0) {
        shard_heads(product, op.split);
      } else {
        extent = static_cast<Count>(op.split.share(extent, ways_));
      }
      if (by_rows) product.m = ceil_div(product.m, ways_);
    }
    if (by_rows) op.rows = ceil_div(op.rows, ways_);
    op.elements = by_rows ? ceil_div(op.elements, ways_) : op.split.share(op.elements, ways_);

    for (Access& read : op.reads) {
      const Tensor& tensor = whole_[read.tensor];
      if (op.split && by_token(tensor) && tensor.differentiable) {
        read.tensor = gathered(op, read);
      } else {
        read.elements = share(tensor, read.elements);
      }
    }
    std::vector<Op> reductions;
    for (Access& write : op.writes) {
      const Access result{write.tensor, share(whole_[write.tensor], write.elements)};
      if (op.split && is_replicated(whole_[write.tensor])) {
        write.tensor = full_copy(write, ".partial");
        reductions.push_back(collective(
            op, sequence_parallel_ ? Collective::reduce_scatter : Collective::all_reduce, write, result));
      } else {
        write = result;
      }
    }
    block_.ops.push_back(std::move(op));
    block_.ops.insert(block_.ops.end(), reductions.begin(), reductions.end());
  }

  /// Products over KV heads divide by those. Where several chips then share a KV head, they divide its rows.
  void shard_heads(Product& product, const Split& query_heads) const {
    const Wide rows = query_heads.share(Wide{product.batch} * product.extent(product.split_axis), ways_);
    product.batch = product.batch / product.kv_heads * ceil_div(product.kv_heads, ways_);
    product.extent(product.split_axis) = static_cast<Count>(ceil_div(rows, product.batch));
  }

  TensorId full_copy(Access of, const char* suffix) {
    Tensor copy = whole_[of.tensor];
    copy.name += suffix;
    copy.elements = of.elements;
    return block_.add(std::move(copy));
  }

  TensorId gathered(const Op& user, Access read) {
    const auto [found, is_new] = gathered_.try_emplace({read.tensor, user.phase});
    if (is_new) {
      found->second = full_copy(read, ".gathered");
      block_.ops.push_back(collective(user, Collective::all_gather,
                                      {read.tensor, ceil_div(read.elements, ways_)},
                                      {found->second, read.elements}));
    }
    return found->second;
  }

  static Op collective(const Op& user, Collective kind, Access from, Access to) {
    return {.name = user.name + "." + std::string(name_of(kind)),
            .module = user.module,
            .kind = OpKind::collective,
            .phase = user.phase,
            .elements = std::max(from.elements, to.elements),
            .reads = {from},
            .writes = {to},
            .collective = kind,
            .origin = user.origin};
  }

  Block& block_;
  const std::vector<Tensor> whole_;
  Count ways_;
  bool sequence_parallel_;
  std::map<std::pair<TensorId, Phase>, TensorId> gathered_;
};

/// Lets each chip run a module whole. A sum of partial results from another module still needs its reduction.
void keep_whole(Block& block, std::string_view module) {
  for (Op& op : block.ops) {
    if (op.module != module) continue;
    for (const Access& read : op.reads) {
      if (block.role(read) != Role::activation) block.tensors[read.tensor].split = {};
    }
    for (const Access& write : op.writes) block.tensors[write.tensor].split = {};
    if (std::ranges::none_of(op.reads,
                             [&](const Access& read) { return bool(block.tensors[read.tensor].split); }))
      op.split = {};
    for (Product& product : op.products) product.kv_heads = 0;
  }
}

/// Each of the replicas that have the same weights keeps the optimiser's state for, and updates, one part.
void shard_optimizer(Block& block, const Mapping& mapping) {
  const auto ways_for = [&](bool experts) {
    const auto [shards, copies] = mapping.sharers(experts);
    return shards.count * (mapping.settings.optimizer == OptimizerPlace::resident ? 1 : copies.count);
  };
  for (Tensor& tensor : block.tensors) {
    if (tensor.role == Role::optimizer)
      tensor.elements = ceil_div(tensor.elements, ways_for(tensor.of_experts));
  }
  for (Op& op : block.ops) {
    if (op.phase != Phase::update) continue;
    const Count ways = ways_for(op.experts > 0);
    op.elements = ceil_div(op.elements, ways);
    for (Access& read : op.reads) read.elements = ceil_div(read.elements, ways);
    for (Access& write : op.writes) write.elements = ceil_div(write.elements, ways);
  }
}

}  // namespace

void shard(Mapping& mapping) {
  const Settings& settings = mapping.settings;
  for (Block& block : mapping.graph.blocks) {
    for (const std::string_view module : mapping.decisions.whole_modules) {
      if (module.starts_with(block.name + ".")) keep_whole(block, module.substr(block.name.size() + 1));
    }
    if (settings.tp > 1) TensorSharder(block, settings.tp, settings.sequence_parallel).run();
    if (settings.tp_hidden > 1) divide_hidden_width(block, mapping);
    if (settings.cp > 1) share_context(block, settings.cp);
    if (settings.optimizer != OptimizerPlace::resident || settings.fsdp > 1) shard_optimizer(block, mapping);
  }
}

}  // namespace dfsim::passes
