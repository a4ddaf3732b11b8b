#include "graph/transformer/attention.h"

#include <algorithm>

namespace dfsim {
namespace {

constexpr Count rotary_flops = 3;

/// What the core of attention, between the projections, works on.
struct Operands {
  TensorId query = 0;
  Access keys{};
  Access values{};
  Count kv_heads = 1;
  Count key_dim = 1;
  Count value_dim = 1;
};

class AttentionBuilder {
 public:
  AttentionBuilder(BlockBuilder& out, const Workload& workload, Slice slice, Count window)
      : out_(out),
        workload_(workload),
        model_(workload.model),
        slice_(slice),
        rows_(slice.sequences * slice.tokens),
        window_(window),
        length_(workload.seq_len + (workload.decodes() ? slice.tokens : 0)),
        context_(within_window(length_)),
        caches_(workload.cache_tokens > 0 && !model_.encoder),
        by_head_{{{model_.heads}}},
        by_kv_head_{{{model_.kv_heads}}} {}

  TensorId build(TensorId x) {
    if (model_.latent) {
      project_latent(x);
    } else {
      project(x);
    }
    const std::size_t first_of_core = out_.block().ops.size();
    const TensorId mixed = workload_.fused_attention ? fused() : unfused();
    if (absorbed_) expand_result(mixed);
    for (std::size_t op = first_of_core; op < out_.block().ops.size(); ++op)
      out_.block().ops[op].attention_core = true;
    return out_.linear("attention_out", mixed,
                       {.rows = rows_,
                        .in = model_.heads * (model_.latent ? model_.latent.value_dim : model_.head_dim),
                        .out = model_.hidden,
                        .format = workload_.formats.weights,
                        .split = by_head_,
                        .split_axis = Product::Axis::k,
                        .bias = model_.out_bias});
  }

 private:
  Access whole(TensorId tensor) { return out_.block().whole(tensor); }
  Count within_window(Count tokens) const { return window_ == 0 ? tokens : std::min(tokens, window_); }
  /// The cached tokens of a sequence that the slice reads.
  Count earlier() const {
    const Count all = workload_.decodes() ? workload_.seq_len : (workload_.seq_len - slice_.tokens) / 2;
    return within_window(all + 1) - 1;
  }
  /// A tensor with `width` values for each token and query head.
  Access per_head(const char* name, Count width) {
    return whole(out_.activation(name, Wide{rows_} * model_.heads * width, by_head_));
  }
  Access per_kv_head(const char* name) {
    return whole(out_.activation(name, Wide{rows_} * model_.kv_heads * model_.head_dim, by_kv_head_));
  }
  TensorId linear(const char* name, TensorId x, Count in, Count width, Split split, bool bias) {
    return out_.linear(name, x,
                       {.rows = rows_,
                        .in = in,
                        .out = width,
                        .format = workload_.formats.weights,
                        .split = std::move(split),
                        .bias = bias});
  }
  /// Narrows the last product's output to `elements`, and has it write the `others` as well.
  void divide_output(const char* name, Wide elements, Split split, const std::vector<Access>& others) {
    std::vector<Access>& writes = out_.last_op().writes;
    out_.block().tensors[writes[0].tensor] = {name, elements, workload_.formats.precision, Role::activation,
                                              std::move(split)};
    writes[0].elements = elements;
    writes.insert(writes.end(), others.begin(), others.end());
  }

  /// Attention itself appends to the cache, so that the cache lies with the operator that reads it.
  struct Cache {
    TensorId tensor;
    Count width;
  };
  std::optional<Cache> cache(const char* name, Count width, const Split& split) {
    if (!caches_) return std::nullopt;
    const Wide elements = Wide{slice_.sequences} * within_window(workload_.cache_tokens) * width;
    return Cache{out_.block().add({name, elements, workload_.formats.kv, Role::cache, split}), width};
  }
  void read_cache(Op& op, const std::optional<Cache>& cache) const {
    if (cache) op.reads.push_back({cache->tensor, Wide{slice_.sequences} * earlier() * cache->width});
  }
  void use_cache(Op& op, const std::optional<Cache>& cache) const {
    read_cache(op, cache);
    if (cache)
      op.writes.push_back(
          {cache->tensor, Wide{slice_.sequences} * within_window(slice_.tokens) * cache->width});
  }

  /// One product writes the queries, the keys and the values, as three tensors.
  void project(TensorId x) {
    const Count width = model_.head_dim;
    const TensorId query = linear("qkv", x, model_.hidden, (model_.heads + 2 * model_.kv_heads) * width,
                                  {{{model_.heads, 1}, {model_.kv_heads, 2}}}, model_.qkv_bias);
    core_ = {query, per_kv_head("keys"), per_kv_head("values"), model_.kv_heads, width, width};
    divide_output("query", Wide{rows_} * model_.heads * width, by_head_, {core_.keys, core_.values});
    if (model_.qk_norm) {
      transform({.name = "qk_norm", .kind = OpKind::reduction, .flops_per_element = norm_flops(Norm::rms)},
                per_head("normed_query", width), per_kv_head("normed_keys"));
      out_.last_op().reads.push_back(whole(out_.parameters("qk_norm.weight", Wide{2} * width)));
    }
    if (model_.positions == Positions::rotary) {
      transform({.name = "rope", .flops_per_element = rotary_flops, .saves = Saves::mask},
                per_head("rotated_query", width), per_kv_head("rotated_keys"));
    }
    key_cache_ = cache("key_cache", model_.kv_heads * width, by_kv_head_);
    value_cache_ = cache("value_cache", model_.kv_heads * width, by_kv_head_);
  }

  /// Adds an operator that turns the queries and the keys into new ones.
  void transform(Op op, Access query, Access keys) {
    op.elements = query.elements + keys.elements;
    op.reads = {whole(core_.query), core_.keys};
    op.writes = {query, keys};
    op.split = {{{model_.heads, 1}, {model_.kv_heads, 1}}};
    out_.add(std::move(op));
    core_.query = query.tensor;
    core_.keys = keys;
  }

  /// All heads share one latent vector and one rotated key a token, so every chip of a tp group caches both.
  /// Prefill and decoding have the same operators with the same weights, which lets them share a mapping.
  void project_latent(TensorId x) {
    const Latent& latent = model_.latent;
    const Count query_dim = model_.head_dim + latent.rope_dim;
    TensorId query = x;
    if (latent.q_rank > 0) {
      query = linear("q_down", x, model_.hidden, latent.q_rank, {}, model_.qkv_bias);
      query = out_.norm("q_norm", query, Norm::rms, latent.q_rank);
    }
    query = linear("q_up", query, latent.q_rank > 0 ? latent.q_rank : model_.hidden, model_.heads * query_dim,
                   by_head_, false);
    TensorId compressed =
        linear("kv_down", x, model_.hidden, latent.kv_rank + latent.rope_dim, {}, model_.qkv_bias);
    const Access position = whole(out_.activation("position_key", Wide{rows_} * latent.rope_dim));
    divide_output("latent", Wide{rows_} * latent.kv_rank, {}, {position});
    compressed = out_.norm("kv_norm", compressed, Norm::rms, latent.kv_rank);

    const Access rotated = per_head("rotated_query", query_dim);
    const Access key = whole(out_.activation("rotated_key", position.elements, Split::local()));
    out_.add({.name = "rope",
              .elements = Wide{rows_} * model_.heads * latent.rope_dim,
              .flops_per_element = rotary_flops,
              .reads = {whole(query), position},
              .writes = {rotated, key},
              .split = by_head_,
              .saves = Saves::mask});
    key_cache_ = cache("latent_cache", latent.kv_rank + latent.rope_dim, {});
    if (workload_.decodes()) {
      absorb(rotated, key, whole(compressed));
    } else {
      expand(rotated, key, compressed);
    }
  }

  /// Each head gets keys and values of its own.
  void expand(Access query, Access rotated_key, TensorId compressed) {
    const Latent& latent = model_.latent;
    const Count width = model_.heads * (model_.head_dim + latent.value_dim);
    const TensorId keys = linear("kv_up", compressed, latent.kv_rank, width, by_head_, false);
    const Access values = per_head("values", latent.value_dim);
    divide_output("keys", Wide{rows_} * model_.heads * model_.head_dim, by_head_, {values});
    if (caches_ && earlier() > 0) {
      // The cache holds only latents, so each chunk expands the earlier ones again.
      Product again = out_.last_op().products[0];
      again.m = slice_.sequences * earlier();
      again.counted = false;
      out_.last_op().products.push_back(again);
    }
    rotated_key_ = rotated_key;
    core_ = {query.tensor,    whole(keys), values, model_.heads, model_.head_dim + latent.rope_dim,
             latent.value_dim};
  }

  /// A product of each head's rows by a matrix of its own.
  Product by_heads_weights(Count k, Count n) const {
    return {.batch = model_.heads,
            .m = rows_,
            .k = k,
            .n = n,
            .split_axis = Product::Axis::m,
            .kv_heads = model_.heads,
            .right = workload_.formats.weights,
            .right_is_stored = true,
            .weighted = true};
  }

  /// The keys' expansion is applied to the queries instead, which then attend to the latents as to one KV
  /// head.
  void absorb(Access query, Access rotated_key, Access compressed) {
    const Latent& latent = model_.latent;
    const Wide column = Wide{latent.kv_rank} * model_.heads;
    const TensorId weights = out_.weight("kv_up.weight", column * (model_.head_dim + latent.value_dim),
                                         workload_.formats.weights, by_head_);
    const Access absorbed = per_head("absorbed_query", latent.kv_rank + latent.rope_dim);
    out_.add({.name = "kv_up",
              .kind = OpKind::matmul,
              .products = {by_heads_weights(model_.head_dim, latent.kv_rank)},
              .reads = {query, {weights, column * model_.head_dim}},
              .writes = {absorbed},
              .split = by_head_});
    absorbed_ = {weights, column * latent.value_dim};
    rotated_key_ = rotated_key;
    core_ = {absorbed.tensor, compressed, compressed, 1, latent.kv_rank + latent.rope_dim, latent.kv_rank};
  }

  /// The values' expansion is applied to the mixed latents, by the operator that mixes them.
  void expand_result(TensorId mixed) {
    Op& op = out_.last_op();
    op.products.push_back(by_heads_weights(model_.latent.kv_rank, model_.latent.value_dim));
    op.reads.push_back(absorbed_.value_or(Access{}));
    op.writes[0].elements = out_.block().tensors[mixed].elements =
        Wide{rows_} * model_.heads * model_.latent.value_dim;
  }

  /// The query heads that share a KV head are rows of one product.
  Product product(Count k, Count n, double executed) const {
    const bool from_cache = caches_ && (!model_.latent || absorbed_);
    return {.batch = slice_.sequences * core_.kv_heads,
            .m = slice_.tokens * (model_.heads / core_.kv_heads),
            .k = k,
            .n = n,
            .split_axis = Product::Axis::m,
            .kv_heads = core_.kv_heads,
            .right = from_cache ? workload_.formats.kv : workload_.formats.precision,
            .right_is_stored = workload_.decodes(),
            .executed = executed};
  }

  void add_sinks() {
    if (model_.sinks) out_.last_op().reads.push_back(whole(out_.parameters("sinks", model_.heads, by_head_)));
  }

  TensorId fused() {
    // Under a causal mask, the first tokens of a sequence see less than the whole context.
    const bool masked = !model_.encoder && !workload_.decodes();
    const Count unseen = masked ? context_ * (context_ - 1) / 2 : 0;
    const double executed = 1 - real(unseen) / real(length_ * context_);
    const Access mixed = per_head("attention", core_.value_dim);
    Op op{.name = "attention",
          .kind = OpKind::attention,
          .products = {product(core_.key_dim, context_, executed),
                       product(context_, core_.value_dim, executed)},
          .elements = Wide{rows_} * model_.heads * (context_ - unseen / length_),
          .flops_per_element = softmax_flops,
          .reads = {whole(core_.query), core_.keys},
          .writes = {mixed},
          .split = by_head_};
    if (!absorbed_) op.reads.push_back(core_.values);
    if (rotated_key_) op.reads.push_back(*rotated_key_);
    use_cache(op, key_cache_);
    use_cache(op, value_cache_);
    out_.add(std::move(op));
    add_sinks();
    return mixed.tensor;
  }

  Op& multiply(const char* name, TensorId left, Access right, Count k, Count n) {
    out_.add({.name = name,
              .kind = OpKind::matmul,
              .products = {product(k, n, 1)},
              .reads = {whole(left), right},
              .writes = {per_head(name, n)},
              .split = by_head_});
    return out_.last_op();
  }

  TensorId unfused() {
    Op& score = multiply("scores", core_.query, core_.keys, core_.key_dim, context_);
    if (rotated_key_) score.reads.push_back(*rotated_key_);
    use_cache(score, key_cache_);
    TensorId scores = out_.elementwise("softmax", {score.writes[0].tensor},
                                       {OpKind::reduction, softmax_flops, Saves::output});
    add_sinks();
    if (model_.dropout && workload_.trains()) scores = out_.dropout("scores_dropout", scores);
    Op& mix = multiply("attention", scores, core_.values, context_, core_.value_dim);
    use_cache(mix, value_cache_);
    if (absorbed_ && key_cache_) read_cache(mix, Cache{key_cache_->tensor, core_.value_dim});
    return mix.writes[0].tensor;
  }

  BlockBuilder& out_;
  const Workload& workload_;
  const Model& model_;
  Slice slice_;
  Count rows_;
  Count window_;
  Count length_;   ///< Of a sequence, after this step.
  Count context_;  ///< What its last token attends to.
  bool caches_;
  Split by_head_;
  Split by_kv_head_;
  Operands core_;
  std::optional<Cache> key_cache_;
  std::optional<Cache> value_cache_;
  std::optional<Access> rotated_key_;  ///< Of latent attention.
  std::optional<Access> absorbed_;     ///< The weights that expand its result, in decoding.
};

}  // namespace

TensorId add_attention(BlockBuilder& out, TensorId x, const Workload& workload, Slice slice, Count window) {
  return AttentionBuilder(out, workload, slice, window).build(x);
}

}  // namespace dfsim
