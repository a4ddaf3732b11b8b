#pragma once

#include <functional>
#include <string>
#include <type_traits>
#include <vector>

#include "mapping/job.h"
#include "mapping/settings.h"

namespace dfsim {

/// A `mapping` key that a strategy uses, with the values to try where the user gave none.
struct Knob {
  struct Value {
    std::string text;  ///< As results show it. It is empty for "whichever fallback fits".
                       /// By default it changes nothing, which suits a key's own default.
    std::function<void(Settings&)> apply = [](Settings& /*settings*/) {};
  };
  using Values = std::vector<Value>;

  std::string key;
  Values fallbacks;  ///< What a run tries until the job fits: the preferred first, the leanest last.
  Values searched;   ///< What `search` compares. With none, it too takes the first fallback that fits.
  Values refined;    ///< What else a descent tries, which changes one key at a time.
};

/// Values for a member of Settings, or of a strategy's options.
template <class Owner, class T>
Knob::Values values_for(T Owner::* member, const std::vector<std::type_identity_t<T>>& values) {
  Knob::Values all;
  for (const T value : values) {
    Knob::Value& added = all.emplace_back();
    if constexpr (std::is_enum_v<T>) {
      added.text = name_of(value);
    } else {
      added.text = std::is_same_v<T, bool> ? (value ? "true" : "false") : std::to_string(value);
    }
    added.apply = [member, value](Settings& settings) {
      if constexpr (std::is_base_of_v<Owner, Settings>) {
        settings.*member = value;
      } else {
        std::any_cast<Owner&>(settings.options).*member = value;
      }
    };
  }
  return all;
}

/// `values`, after the one that stands for whichever fallback fits.
Knob::Values open_or(Knob::Values values);

/// The memories that a kind of data may lie in.
Knob place_knob(std::string key, TierId Settings::* member, const System& system,
                const std::vector<TierId>& tiers);
/// The chunks of a prompt, from `largest` down. `sizes` limits their number.
Knob chunk_knob(const Job& job, const Settings& settings, Count largest, std::size_t sizes = SIZE_MAX);
Knob dispatch_knob(const System& system);
Knob recompute_knob(const std::vector<Recompute>& choices);

/// What tells one strategy's usual knobs from another's.
struct KnobDefaults {
  bool prefers_sram = true;  ///< Tries SRAM before the off-chip tiers.
  Count micro_batch = 0;     ///< The preferred; zero for the largest that keeps the pipeline busy.
  Count chunk = 0;           ///< The preferred; zero for whole sequences.
  Schedule schedule = Schedule::one_f_one_b;
  std::vector<Recompute> recompute{Recompute::none, Recompute::attention, Recompute::full};
};

/// Placement, micro-batch, chunk, stages, collectives and, for training, the optimiser and recomputation.
std::vector<Knob> usual_knobs(const Job& job, const Settings& settings, const KnobDefaults& defaults);

/// Gives a knob other values, or adds it.
void set_knob(std::vector<Knob>& knobs, Knob knob);
void drop_knobs(std::vector<Knob>& knobs, const std::vector<std::string_view>& keys);

/// Layers for each stage, such that the last, which also has the head, hands up to three to the others.
std::vector<std::vector<Count>> tapered_splits(Count layers, Count stages);

/// In rising order.
std::vector<Count> divisors(Count number);

}  // namespace dfsim
