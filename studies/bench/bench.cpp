#include "studies/bench/bench.h"

#include <fmt/format.h>

#include <algorithm>

#include "arch/network.h"
#include "base/errors.h"
#include "base/text.h"
#include "mapping/choice/choose.h"
#include "studies/result_table.h"
#include "studies/search/search.h"
#include "studies/workers.h"

namespace dfsim {
namespace {

using Changes = std::vector<std::pair<const char*, Count>>;

Keys with(Keys keys, const Changes& changes) {
  for (const auto& [key, value] : changes) keys.set(key, std::to_string(value), "bench");
  return keys;
}

/// Why the scenario does not run, if it does not. Nothing is simulated.
std::optional<std::string> refusal_of(const Keys& keys) {
  try {
    const Scenario scenario = read_scenario(keys);
    choose_mapping(scenario.job, strategy_of(scenario), scenario.keys);
    return std::nullopt;
  } catch (const DoesNotFit& refusal) {
    return refusal.what();
  } catch (const InputError& error) {
    return error.what();
  }
}

class Planner {
 public:
  struct Point {
    Json labels;
    Keys keys;
  };

  /// Settles what all series start from: training on the fewest chips that run one layer, or else prefill.
  /// A system that computes in integers is not made to train.
  explicit Planner(const Keys& given) {
    Keys keys;
    keys.set("workload.kind", "train");
    keys.set("workload.batch", "256");
    keys.merge(given);
    const Workload workload = read_scenario(keys).job.workload;
    if (workload.model() == nullptr)
      keys.find("workload.kind")
          ->reject("bench takes a transformer. Valid choices: train, prefill, decode, generate");
    std::vector<Keys> kinds;
    if (given.has("workload.kind") || workload.formats.precision != Format::int8) kinds.push_back(keys);
    if (!given.has("workload.kind")) {
      // The cache of a training batch would crowd out the layers.
      kinds.push_back(given.has("workload.batch") ? keys : with(keys, {{"workload.batch", 1}}));
      kinds.back().set("workload.kind", "prefill");
    }
    std::optional<std::string> refusal;
    for (const Keys& kind : kinds) {
      for (Count chips = 1; chips <= 8; chips *= 2) {
        base_ = given.has("chips") ? kind : with(kind, {{"chips", chips}});
        refusal = refusal_of(with(base_, {{"model.layers", 1}}));
        if (!refusal) return;
      }
    }
    throw DoesNotFit("not even one layer runs: " + refusal.value_or(""));
  }

  std::vector<Point> mapping() {
    const Scenario scenario = read_scenario(base_);
    const Model& model = *scenario.job.workload.model();
    hold_chunk();
    const auto with_layers = [&](Count layers) { return with(base_, {{"model.layers", layers}}); };
    const Count deepest = grow(
        "layers", 1, {1, 2, 4, 6, 8, 12, 18, 24, 36, 48, 72, 96, 192, 384, 1024, 4096, 10000}, with_layers);
    base_ = with_layers(std::min(model.layers, deepest));

    // A model grows wider by whole groups of heads, and its MLP with it.
    const Count groups = model.heads / model.kv_heads;
    const Count width = model.hidden / model.kv_heads;
    grow("hidden", width, {1, 2, 4, 8, 12, 16, 20, 25, 32, 48, 64, 96, 128, 192, 256, 512, 1024, 2048},
         [&](Count units) {
           return with(base_, {{"model.hidden", units * width},
                               {"model.heads", units * groups},
                               {"model.kv_heads", units},
                               {"model.head_dim", model.head_dim},
                               {"model.ffn", ceil_div(model.ffn * units, model.kv_heads)}});
         });
    add_scaling();
    add_deployment(scenario.job.system);
    return std::move(points_);
  }

  const Keys& base() const { return base_; }

 private:
  /// Placed kernels would take ever smaller chunks to make room for a few more layers, down to single tokens.
  /// That measures the chunk, not the depth.
  void hold_chunk() {
    const Scenario scenario = read_scenario(with(base_, {{"model.layers", 1}}));
    const Strategy& strategy = strategy_of(scenario);
    const Choice choice = choose_mapping(scenario.job, strategy, scenario.keys);
    if (choice.mapping.decisions.regions.empty()) return;
    if (const Entry* chunk = choice.keys.find("mapping.chunk")) base_.set(*chunk);
  }

  void add(int tier, const char* series, Count x, Keys keys) {
    points_.push_back(
        {{{"tier", tier}, {"series", series}, {"x", x}, {"label", std::to_string(x)}}, std::move(keys)});
  }

  /// Climbs the ladder while the model fits, and ends with the largest that does and the first that does not.
  template <class KeysAt>
  Count grow(const char* series, Count unit, const std::vector<Count>& ladder, const KeysAt& keys_at) {
    Count fits = 0;
    for (Count refused : ladder) {
      if (!refusal_of(keys_at(refused))) {
        fits = refused;
        add(1, series, fits * unit, keys_at(fits));
        continue;
      }
      const Count on_ladder = fits;
      while (refused - fits > 1) {
        const Count middle = (fits + refused) / 2;
        (refusal_of(keys_at(middle)) ? refused : fits) = middle;
      }
      if (fits > on_ladder) add(1, series, fits * unit, keys_at(fits));
      add(1, series, refused * unit, keys_at(refused));
      break;
    }
    return fits;
  }

  void add_scaling() {
    const Scenario scenario = read_scenario(base_);
    const Job& job = scenario.job;
    const Strategy& strategy = strategy_of(scenario);
    const Settings start = choose_mapping(job, strategy, scenario.keys).mapping.settings;
    const auto scale = [&](const char* series, Count Parallelism::* ways, Count most) {
      Settings settings = start;
      for (Count times = 1;
           times <= 16 && start.*ways * times <= most && job.chips * times <= max_chips(job.system);
           times *= 2) {
        settings.*ways = start.*ways * times;
        // Each replica keeps its batch, as in a cluster that grows, and so does each stage that serves.
        const bool batch_grows = ways == &Settings::dp || (ways == &Settings::pp && !job.workload.trains());
        add(2, series, settings.*ways,
            with(base_, {{"chips", job.chips * times},
                         {"mapping.dp", settings.dp},
                         {"mapping.tp", settings.tp},
                         {"mapping.pp", settings.pp},
                         {"workload.batch", job.workload.samples() * (batch_grows ? times : 1)}}));
      }
    };
    const Model& model = *job.workload.model();
    scale("dp", &Settings::dp, max_chips(job.system));
    const bool cuts_layers = strategy.layout.grain != Layout::Grain::layer;
    if (strategy.pipeline_parallel) scale("pp", &Settings::pp, model.layers * (cuts_layers ? 2 : 1));
    if (strategy.tensor_parallel) scale("tp", &Settings::tp, model.heads);
    if (std::ranges::count(strategy.knobs(job, start), "replicas", &Knob::key) == 0) return;
    for (const Count copies : {1, 2, 4, 8})
      add(2, "replicas", copies, with(base_, {{"mapping.replicas", copies}}));
  }

  void add_deployment(const System& system) {
    bool has_fitted = false;
    for (Count batch = 1; batch <= 2048; batch *= 2) {
      add(2, "batch", batch, with(base_, {{"workload.batch", batch}}));
      const bool fits = !refusal_of(points_.back().keys);
      if (has_fitted && !fits) break;
      has_fitted = fits;
    }
    const Workload workload = read_scenario(base_).job.workload;
    std::vector<Format> formats{workload.formats.precision};
    for (std::size_t index = 0; index < format_count; ++index) {
      const auto format = static_cast<Format>(index);
      const bool suits = format != Format::int8 || !workload.trains();
      if (system.pe.matrix.rates.at(index) && suits && format != formats.front()) formats.push_back(format);
    }
    for (const Format format : formats) {
      points_.push_back({{{"tier", 2}, {"series", "precision"}, {"label", name_of(format)}}, base_});
      points_.back().keys.set("workload.precision", std::string(name_of(format)), "bench");
    }
  }

  Keys base_;
  std::vector<Point> points_;
};

Json describe(const Keys& base) {
  const Scenario scenario = read_scenario(base);
  const Job& job = scenario.job;
  const Strategy& strategy = strategy_of(scenario);
  const TierId weights = choose_mapping(job, strategy, scenario.keys).mapping.settings.weights_in;
  Json about{{"system", job.system.name},
             {"chips", job.chips},
             {"strategy", strategy.name},
             {"model", job.workload.model()->name},
             {"layers", job.workload.model()->layers},
             {"hidden", job.workload.model()->hidden},
             {"workload", section_to_json(scenario.keys, "workload")},
             {"peak_flops_per_s", job.system.peak(job.workload.formats.precision).real()},
             {"roofline_memory", job.system.tier_name(weights)}};
  for (const TierId tier : job.system.memories()) {
    about["memories"].push_back({{"name", job.system.tier_name(tier)},
                                 {"capacity_bytes", job.system.capacity(tier).real()},
                                 {"bytes_per_s", job.system.bandwidth(tier).real()}});
  }
  return about;
}

/// Adds where a run lies on the roofline of the memory that holds its weights.
void place_on_roofline(Json& row, const Json& about) {
  const double peak = about["peak_flops_per_s"];

  for (const Json& memory : about["memories"]) {
    if (memory["name"] != row.value("mapping.place.weights", about["roofline_memory"])) continue;
    row["roofline"] = row["arithmetic_intensity"].get<double>() * memory["bytes_per_s"].get<double>() < peak
                          ? "memory"
                          : "compute";
  }
}

}  // namespace

Bench bench(const Keys& keys, int workers, const RunCounter& progress) {
  Planner planner(keys);
  const std::vector<Planner::Point> points = planner.mapping();
  Bench done{describe(planner.base()), std::vector<Json>(points.size())};
  const auto run_point = [&](std::size_t index) {
    Keys point = points[index].keys;
    // Some fifty runs make one answer, so each gets a part of a run's effort.
    if (!point.has("engine.effort")) point.set("engine.effort", "0.2");
    return to_line(answer(point));
  };
  stream_from_workers(
      points.size(), workers, run_point,
      [&](std::size_t index, const std::optional<std::string>& line) {
        add_to_row(done.rows[index] = points[index].labels, result_in(line));
      },
      progress);
  const Json* first = nullptr;
  for (Json& row : done.rows) {
    if (row["status"] != "ok") continue;
    if (first == nullptr || first->at("series") != row["series"]) first = &row;
    if (row["tier"] == 1) {
      place_on_roofline(row, done.about);
    } else {
      row["speedup"] = row["tokens_per_s"].get<double>() / first->at("tokens_per_s").get<double>();
    }
  }
  done.about["advice"] = advice_of(done);
  return done;
}

}  // namespace dfsim
