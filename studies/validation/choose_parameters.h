#pragma once

#include <string>
#include <vector>

#include "studies/uncertain.h"

namespace dfsim {

/// The name of the preset, or the stem of the file, that holds an entry.
std::string holder_of(const Entry& entry);

/// The uncertain parameters of `system`, those that the rows' `machines` have fitted in their place, and
/// those of the rows' software.
std::vector<Uncertain> parameters_in_reach(const Keys& system, const std::vector<Keys>& machines);

/// Those that the words of `--fit` name: KEY, KEY@PRESET, `fitted` for all that are marked so, `none`, or
/// ^KEY to hold one. If the words name none, those marked `fitted` and the estimates of the user's own files.
std::vector<Uncertain> choose_parameters(const std::vector<Uncertain>& all,
                                         const std::vector<std::string>& words);

}  // namespace dfsim
