#pragma once

#include <string>
#include <vector>

#include "studies/axis.h"
#include "studies/goals.h"

namespace dfsim {

/// The points of a study: for each of its `cases`, every combination of what its `sweep` lists. A point is
/// worked out from its number, so none is stored.
class SweepSpace {
 public:
  /// Throws an InputError for what is wrong with the study as a whole. A wrong value is a matter of its
  /// points.
  explicit SweepSpace(const Keys& study);

  struct Point {
    std::string case_name;
    std::vector<std::pair<std::string, std::string>> values;  ///< Each axis and its value, as typed.
    Keys keys;
  };

  enum class Kind : std::uint8_t { grid, zip, random };
  /// Axes that move together.
  struct Group {
    Kind kind;
    std::vector<Axis> axes;
    std::size_t size;
    Count seed = 0;
  };
  struct Case {
    std::string name;  ///< Empty in a study without cases.
    Keys keys;
    std::vector<Group> groups;  ///< The last changes fastest.
    std::size_t size = 1;
  };

  std::size_t size() const { return size_; }
  Point point(std::size_t index) const;
  /// Reads every file that a point names, as read_named_files does.
  void read_files() const;
  const std::vector<Case>& cases() const { return cases_; }
  const Pareto& pareto() const { return pareto_; }

 private:
  void add_case(std::string name, Keys keys);
  void check_within(const Entry& within) const;

  std::vector<Case> cases_;
  Pareto pareto_;
  std::size_t size_ = 0;
};

constexpr auto names(SweepSpace::Kind /*tag*/) {
  return name_list("grid", "zip", "random");
}

}  // namespace dfsim
