#include "graph/transformer/attention.h"

#include <algorithm>

namespace dfsim {
namespace {

constexpr Count rotary_flops = 3;

/// The tensors that the core of attention, between the projections, reads.
struct Operands {
  std::vector<Access> queries;
  std::vector<Access> keys;
  std::vector<Access> values;
  std::vector<Access> rotated_keys;  ///< Of latent attention.
};

/// How the query heads of some sequences see their keys and values.
struct Heads {
  Count kv_heads;
  Count key_dim;
  Count value_dim;
};

class AttentionBuilder {
 public:
  AttentionBuilder(BlockBuilder& out, const Invocation& call, Count window)
      : out_(out),
        call_(call),
        model_(call.model),
        formats_(call.formats),
        rows_(call.rows()),
        window_(window),
        caches_(call.cache_tokens > 0 && !model_.encoder),
        by_head_{{{model_.heads}}},
        by_kv_head_{{{model_.kv_heads}}} {}

  TensorId build(TensorId x) {
    if (model_.latent) {
      project_latent(x);
    } else {
      project(x);
    }
    const std::size_t first_of_core = out_.block().ops.size();
    const TensorId mixed = call_.fused_attention ? fused() : unfused();
    if (absorbed_rows_ > 0) expand_result(mixed);
    for (std::size_t op = first_of_core; op < out_.block().ops.size(); ++op)
      out_.block().ops[op].attention_core = true;
    return out_.linear("attention_out", mixed,
                       {.rows = rows_,
                        .in = model_.heads * (model_.latent ? model_.latent.value_dim : model_.head_dim),
                        .out = model_.hidden,
                        .format = formats_.weights,
                        .split = by_head_,
                        .split_axis = Product::Axis::k,
                        .bias = model_.out_bias});
  }

 private:
  Access whole(TensorId tensor) { return out_.block().whole(tensor); }
  Count within_window(Count tokens) const { return window_ == 0 ? tokens : std::min(tokens, window_); }
  /// The tokens that a sequence's last one attends to.
  Count context(const Chunks& group) const {
    const Count all = within_window(group.cached + group.tokens);
    // Where chips share a sequence, each has its own queries of a prompt, and its own keys in decoding.
    return group.decodes ? ceil_div(all, call_.context_ways) : all;
  }

  /// The cached tokens of a sequence that its chunk reads.
  Count earlier(const Chunks& group) const {
    const Count before = std::max<Count>(group.tokens - group.chunk * call_.context_ways, 0) / 2;
    return (within_window(group.cached + before + 1) - 1) / call_.context_ways;
  }

  /// The scores of a sequence and head that a causal mask hides: the first tokens see less than the context.
  Count masked(const Chunks& group) const {
    const Count short_of =
        model_.encoder || group.decodes ? 0 : std::max<Count>(context(group) - group.cached, 0);
    return short_of * (short_of - 1) / 2;
  }

  /// In decoding, latent attention attends to the latents as to one KV head.
  bool absorbs(const Chunks& group) const { return model_.latent && group.decodes; }

  Heads heads_of(const Chunks& group) const {
    const Latent& latent = model_.latent;
    if (!latent) return {model_.kv_heads, model_.head_dim, model_.head_dim};
    if (absorbs(group)) return {1, latent.kv_rank + latent.rope_dim, latent.kv_rank};
    return {model_.heads, model_.head_dim + latent.rope_dim, latent.value_dim};
  }

  /// A tensor with `values` for each query head.
  Access of_heads(const char* name, Wide values) {
    return whole(out_.activation(name, values * model_.heads, by_head_));
  }
  Access per_head(const char* name, Count width) { return of_heads(name, Wide{rows_} * width); }

  Access mixed_values() {
    return of_heads("attention", call_.total([&](const Chunks& group) {
      return Wide{group.rows()} * heads_of(group).value_dim;
    }));
  }
  Access per_kv_head(const char* name) {
    return whole(out_.activation(name, Wide{rows_} * model_.kv_heads * model_.head_dim, by_kv_head_));
  }
  TensorId linear(const char* name, TensorId x, Count in, Count width, Split split, bool bias) {
    return out_.linear(name, x,
                       {.rows = rows_,
                        .in = in,
                        .out = width,
                        .format = formats_.weights,
                        .split = std::move(split),
                        .bias = bias});
  }
  /// Narrows the last product's output to `elements`, and has it write the `others` as well.
  void divide_output(const char* name, Wide elements, Split split, const std::vector<Access>& others) {
    std::vector<Access>& writes = out_.last_op().writes;
    out_.block().tensors[writes[0].tensor] = {name, elements, formats_.activations, Role::activation,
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
    const Wide elements = width * call_.total([&](const Chunks& group) {
      return group.count * ceil_div(within_window(std::max(call_.cache_tokens, group.cached + group.tokens)),
                                    call_.context_ways);
    });
    return Cache{out_.block().add({name, elements, formats_.kv, Role::cache, split}), width};
  }
  void read_cache(Op& op, const std::optional<Cache>& cache) const {
    const Wide tokens = call_.total([&](const Chunks& group) { return group.count * earlier(group); });
    if (cache) op.reads.push_back({cache->tensor, tokens * cache->width});
  }
  void use_cache(Op& op, const std::optional<Cache>& cache) const {
    read_cache(op, cache);
    const Wide tokens =
        call_.total([&](const Chunks& group) { return group.count * within_window(group.chunk); });
    if (cache) op.writes.push_back({cache->tensor, tokens * cache->width});
  }

  /// One product writes the queries, the keys and the values, as three tensors.
  void project(TensorId x) {
    const Count width = model_.head_dim;
    const TensorId query = linear("qkv", x, model_.hidden, (model_.heads + 2 * model_.kv_heads) * width,
                                  {{{model_.heads, 1}, {model_.kv_heads, 2}}}, model_.qkv_bias);
    core_ = {.keys = {per_kv_head("keys")}, .values = {per_kv_head("values")}};
    divide_output("query", Wide{rows_} * model_.heads * width, by_head_, {core_.keys[0], core_.values[0]});
    core_.queries = {whole(query)};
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
    op.reads = {core_.queries[0], core_.keys[0]};
    op.writes = {query, keys};
    op.split = {{{model_.heads, 1}, {model_.kv_heads, 1}}};
    out_.add(std::move(op));
    core_.queries = {query};
    core_.keys = {keys};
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
    core_.rotated_keys = {key};
    absorbed_rows_ = static_cast<Count>(
        call_.total([&](const Chunks& group) { return absorbs(group) ? group.rows() : 0; }));
    if (absorbed_rows_ < rows_) expand(rotated, compressed);
    if (absorbed_rows_ > 0) absorb(rotated, compressed);
  }

  /// For the prompts' tokens, each head gets keys and values of its own.
  void expand(Access query, TensorId compressed) {
    const Latent& latent = model_.latent;
    const Count rows = rows_ - absorbed_rows_;
    const TensorId keys =
        out_.linear("kv_up", compressed,
                    {rows, latent.kv_rank, model_.heads * (model_.head_dim + latent.value_dim),
                     formats_.weights, by_head_});
    const Access values = of_heads("values", Wide{rows} * latent.value_dim);
    divide_output("keys", Wide{rows} * model_.heads * model_.head_dim, by_head_, {values});
    // The cache holds only latents, so each chunk expands the earlier ones again.
    Product again = out_.last_op().products[0];
    again.m = static_cast<Count>(
        call_.total([&](const Chunks& group) { return absorbs(group) ? 0 : group.count * earlier(group); }));
    again.counted = false;
    if (caches_ && again.m > 0) out_.last_op().products.push_back(again);
    core_.queries.push_back({query.tensor, query.elements / rows_ * rows});
    core_.keys.push_back(whole(keys));
    core_.values.push_back(values);
  }

  /// A product of each head's absorbed rows by a matrix of its own.
  Product by_heads_weights(Count k, Count n) const {
    return {.batch = model_.heads,
            .m = absorbed_rows_,
            .k = k,
            .n = n,
            .split_axis = Product::Axis::m,
            .kv_heads = model_.heads,
            .right = formats_.weights,
            .right_is_stored = true,
            .weighted = true};
  }

  /// For the tokens that decode, the keys' expansion is applied to the queries instead.
  void absorb(Access query, TensorId compressed) {
    const Latent& latent = model_.latent;
    const Wide column = Wide{latent.kv_rank} * model_.heads;
    if (absorbed_rows_ == rows_) {
      expansion_ = out_.weight("kv_up.weight", column * (model_.head_dim + latent.value_dim),
                               formats_.weights, by_head_);
      out_.add({.name = "kv_up",
                .kind = OpKind::matmul,
                .reads = {query, {expansion_, column * model_.head_dim}},
                .split = by_head_});
    } else {
      expansion_ = out_.last_op().reads[1].tensor;
      out_.last_op().reads.push_back({query.tensor, query.elements / rows_ * absorbed_rows_});
    }
    const Access absorbed =
        of_heads("absorbed_query", Wide{absorbed_rows_} * (latent.kv_rank + latent.rope_dim));
    out_.last_op().products.push_back(by_heads_weights(model_.head_dim, latent.kv_rank));
    out_.last_op().writes.push_back(absorbed);
    core_.queries.push_back(absorbed);
    core_.keys.push_back(latents_ = {compressed, Wide{absorbed_rows_} * latent.kv_rank});
  }

  /// The values' expansion is applied to the mixed latents, by the operator that mixes them.
  void expand_result(TensorId mixed) {
    const Latent& latent = model_.latent;
    Op& op = out_.last_op();
    op.products.push_back(by_heads_weights(latent.kv_rank, latent.value_dim));
    op.reads.push_back({expansion_, Wide{latent.kv_rank} * model_.heads * latent.value_dim});
    op.writes[0].elements = out_.block().tensors[mixed].elements =
        Wide{rows_} * model_.heads * latent.value_dim;
  }

  /// The query heads that share a KV head are rows of one product.
  Product product(const Chunks& group, Count k, Count n, double executed = 1) const {
    const Count kv_heads = heads_of(group).kv_heads;
    const bool from_cache = caches_ && (!model_.latent || absorbs(group));
    return {.batch = group.count * kv_heads,
            .m = group.chunk * (model_.heads / kv_heads),
            .k = k,
            .n = n,
            .split_axis = Product::Axis::m,
            .kv_heads = kv_heads,
            .right = from_cache ? formats_.kv : formats_.activations,
            .right_is_stored = group.decodes,
            .executed = executed};
  }

  static void read(Op& op, const std::vector<Access>& tensors) {
    op.reads.insert(op.reads.end(), tensors.begin(), tensors.end());
  }

  void add_sinks() {
    if (model_.sinks) out_.last_op().reads.push_back(whole(out_.parameters("sinks", model_.heads, by_head_)));
  }

  TensorId fused() {
    const Access mixed = mixed_values();
    Op op{.name = "attention",
          .kind = OpKind::attention,
          .flops_per_element = softmax_flops,
          .writes = {mixed},
          .split = by_head_};
    for (const Chunks& group : call_.groups) {
      const Count length = context(group);
      const double executed = 1 - real(masked(group)) / real(group.tokens * length);
      op.products.push_back(product(group, heads_of(group).key_dim, length, executed));
      op.products.push_back(product(group, length, heads_of(group).value_dim, executed));
      op.elements += Wide{group.rows()} * model_.heads * (length - masked(group) / group.tokens);
    }
    for (const auto* tensors : {&core_.queries, &core_.keys, &core_.values, &core_.rotated_keys})
      read(op, *tensors);
    use_cache(op, key_cache_);
    use_cache(op, value_cache_);
    out_.add(std::move(op));
    add_sinks();
    return mixed.tensor;
  }

  TensorId unfused() {
    const Access raw = of_heads(
        "scores", call_.total([&](const Chunks& group) { return Wide{group.rows()} * context(group); }));
    Op score{.name = "scores", .kind = OpKind::matmul, .writes = {raw}, .split = by_head_};
    for (const Chunks& group : call_.groups)
      score.products.push_back(product(group, heads_of(group).key_dim, context(group)));
    for (const auto* tensors : {&core_.queries, &core_.keys, &core_.rotated_keys}) read(score, *tensors);
    use_cache(score, key_cache_);
    out_.add(std::move(score));
    TensorId scores =
        out_.elementwise("softmax", {raw.tensor}, {OpKind::reduction, softmax_flops, Saves::output});
    add_sinks();
    if (model_.dropout && call_.trains) scores = out_.dropout("scores_dropout", scores);

    const Access mixed = mixed_values();
    Op mix{.name = "attention",
           .kind = OpKind::matmul,
           .reads = {whole(scores)},
           .writes = {mixed},
           .split = by_head_};
    for (const Chunks& group : call_.groups)
      mix.products.push_back(product(group, context(group), heads_of(group).value_dim));
    read(mix, core_.values);
    use_cache(mix, value_cache_);
    if (absorbed_rows_ > 0) mix.reads.push_back(latents_);
    if (absorbed_rows_ > 0 && key_cache_) read_cache(mix, Cache{key_cache_->tensor, model_.latent.kv_rank});
    out_.add(std::move(mix));
    return mixed.tensor;
  }

  BlockBuilder& out_;
  const Invocation& call_;
  const Model& model_;
  const Formats& formats_;
  Count rows_;
  Count window_;
  bool caches_;
  Split by_head_;
  Split by_kv_head_;
  Operands core_;
  std::optional<Cache> key_cache_;
  std::optional<Cache> value_cache_;
  /// Of latent attention: the rows that decode, their latents, and the weights that expand latents.
  Count absorbed_rows_ = 0;
  Access latents_{};
  TensorId expansion_ = 0;
};

}  // namespace

TensorId add_attention(BlockBuilder& out, TensorId x, const Invocation& call, Count window) {
  return AttentionBuilder(out, call, window).build(x);
}

}  // namespace dfsim
