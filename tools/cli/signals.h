#pragma once

namespace dfsim::cli {

/// Makes Ctrl-C and its like remove unfinished outputs and then end the process by the same signal, so that a
/// shell's loop stops too. A signal that was ignored, as in a background job, stays so.
void handle_signals();

/// What this process, but none of its workers, prints as Ctrl-C ends it. The text must last.
void say_on_interrupt(const char* text);

}  // namespace dfsim::cli
