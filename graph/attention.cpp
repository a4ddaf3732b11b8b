#include "graph/attention.h"

namespace dfsim {
namespace {

constexpr Count softmax_flops = 5;
constexpr Count rotary_flops = 3;

class AttentionBuilder {
 public:
  AttentionBuilder(BlockBuilder& out, const Workload& workload, Slice slice)
      : out_(out),
        workload_(workload),
        model_(workload.model),
        slice_(slice),
        rows_(slice.sequences * slice.tokens),
        context_(workload.seq_len + (workload.decodes() ? 1 : 0)),
        by_head_{{{model_.heads}}},
        by_kv_head_{{{model_.kv_heads}}} {}

  TensorId build(TensorId x) {
    project(x);
    if (model_.positions == Positions::rotary) rotate();
    if (workload_.cache_tokens > 0 && !model_.encoder) cache();
    const std::size_t first_of_core = out_.block().ops.size();
    const TensorId mixed = workload_.fused_attention ? fused() : unfused();
    for (std::size_t op = first_of_core; op < out_.block().ops.size(); ++op)
      out_.block().ops[op].attention_core = true;
    return out_.linear("attention_out", mixed,
                       {.rows = rows_,
                        .in = model_.heads * model_.head_dim,
                        .out = model_.hidden,
                        .format = workload_.formats.weights,
                        .split = by_head_,
                        .split_axis = Product::Axis::k,
                        .bias = model_.out_bias});
  }

 private:
  Access whole(TensorId tensor) { return out_.block().whole(tensor); }
  Wide query_elements() const { return Wide{rows_} * model_.heads * model_.head_dim; }
  Wide kv_elements(Count tokens) const {
    return Wide{slice_.sequences} * tokens * model_.kv_heads * model_.head_dim;
  }
  Wide score_elements() const { return Wide{rows_} * model_.heads * context_; }

  /// One product writes the queries, the keys and the values, as three tensors.
  void project(TensorId x) {
    query_ = out_.linear("qkv", x,
                         {.rows = rows_,
                          .in = model_.hidden,
                          .out = (model_.heads + 2 * model_.kv_heads) * model_.head_dim,
                          .format = workload_.formats.weights,
                          .split = {{{model_.heads, 1}, {model_.kv_heads, 2}}},
                          .bias = model_.qkv_bias});
    out_.block().tensors[query_] = {"query", query_elements(), workload_.formats.precision, Role::activation,
                                    by_head_};
    keys_ = whole(out_.activation("keys", kv_elements(slice_.tokens), by_kv_head_));
    values_ = whole(out_.activation("values", kv_elements(slice_.tokens), by_kv_head_));
    out_.last_op().writes = {whole(query_), keys_, values_};
  }

  void rotate() {
    const TensorId query = out_.activation("rotated_query", query_elements(), by_head_);
    const Access keys = whole(out_.activation("rotated_keys", keys_.elements, by_kv_head_));
    out_.add({.name = "rope",
              .elements = query_elements() + keys.elements,
              .flops_per_element = rotary_flops,
              .reads = {whole(query_), keys_},
              .writes = {whole(query), keys},
              .split = {{{model_.heads, 1}, {model_.kv_heads, 1}}},
              .saves = Saves::mask});
    query_ = query;
    keys_ = keys;
  }

  /// Attention itself appends to the cache, so that the cache lies with the operator that reads it.
  void cache() {
    const auto make = [&](const char* name) {
      return out_.block().add(
          {name, kv_elements(workload_.cache_tokens), workload_.formats.kv, Role::cache, by_kv_head_});
    };
    key_cache_ = make("key_cache");
    value_cache_ = make("value_cache");
  }

  void use_cache(Op& op, std::optional<TensorId> cache) const {
    if (!cache) return;
    const Count earlier = workload_.decodes() ? workload_.seq_len : (workload_.seq_len - slice_.tokens) / 2;
    op.reads.push_back({*cache, kv_elements(earlier)});
    op.writes.push_back({*cache, kv_elements(slice_.tokens)});
  }

  /// The query heads that share a KV head are rows of one product.
  Product product(Count k, Count n, double executed) const {
    return {.batch = slice_.sequences * model_.kv_heads,
            .m = slice_.tokens * (model_.heads / model_.kv_heads),
            .k = k,
            .n = n,
            .split_axis = Product::Axis::m,
            .kv_heads = model_.kv_heads,
            .right = key_cache_ ? workload_.formats.kv : workload_.formats.precision,
            .right_is_stored = workload_.decodes(),
            .executed = executed};
  }

  TensorId fused() {
    const bool masked = !model_.encoder && !workload_.decodes();
    const double executed = masked ? real(context_ + 1) / real(2 * context_) : 1;
    const TensorId mixed = out_.activation("attention", query_elements(), by_head_);
    Op op{.name = "attention",
          .kind = OpKind::attention,
          .products = {product(model_.head_dim, context_, executed),
                       product(context_, model_.head_dim, executed)},
          .elements = masked ? Wide{rows_} * model_.heads * ceil_div(context_ + 1, 2) : score_elements(),
          .flops_per_element = softmax_flops,
          .reads = {whole(query_), keys_, values_},
          .writes = {whole(mixed)},
          .split = by_head_};
    use_cache(op, key_cache_);
    use_cache(op, value_cache_);
    out_.add(std::move(op));
    return mixed;
  }

  TensorId multiply(const char* name, TensorId left, Access right, std::optional<TensorId> cache, Count k,
                    Count n) {
    const TensorId result = out_.activation(name, Wide{rows_} * model_.heads * n, by_head_);
    Op op{.name = name,
          .kind = OpKind::matmul,
          .products = {product(k, n, 1)},
          .reads = {whole(left), right},
          .writes = {whole(result)},
          .split = by_head_};
    use_cache(op, cache);
    out_.add(std::move(op));
    return result;
  }

  TensorId unfused() {
    TensorId scores = multiply("scores", query_, keys_, key_cache_, model_.head_dim, context_);
    scores = out_.elementwise("softmax", {scores}, {OpKind::reduction, softmax_flops, Saves::output});
    if (model_.dropout && workload_.trains()) scores = out_.dropout("scores_dropout", scores);
    return multiply("attention", scores, values_, value_cache_, context_, model_.head_dim);
  }

  BlockBuilder& out_;
  const Workload& workload_;
  const Model& model_;
  Slice slice_;
  Count rows_;
  Count context_;
  Split by_head_;
  Split by_kv_head_;
  TensorId query_ = 0;
  Access keys_{};
  Access values_{};
  std::optional<TensorId> key_cache_;
  std::optional<TensorId> value_cache_;
};

}  // namespace

TensorId add_attention(BlockBuilder& out, TensorId x, const Workload& workload, Slice slice) {
  return AttentionBuilder(out, workload, slice).build(x);
}

}  // namespace dfsim
