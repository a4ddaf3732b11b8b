#pragma once

#include <functional>
#include <string>

namespace dfsim {

/// While it lives, each input is read once: this process and the workers that it forks see a file as the
/// first of them found it, whatever happens to it later. There can be only one at a time.
class InputSnapshot {
 public:
  InputSnapshot();
  InputSnapshot(const InputSnapshot&) = delete;
  InputSnapshot& operator=(const InputSnapshot&) = delete;
  ~InputSnapshot();

  /// What `look` gave when `question` was first asked. With no snapshot, it looks each time.
  static std::string first_answer(const std::string& question, const std::function<std::string()>& look);
};

}  // namespace dfsim
