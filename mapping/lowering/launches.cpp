#include "mapping/lowering/launches.h"

#include <utility>

#include "mapping/passes/extract.h"

namespace dfsim {

LowerOps kernel_by_kernel(ProgramBuilder& builder, KernelRules rules) {
  return [&builder, rules = std::move(rules)](Thread& thread, const Block& ops) {
    const Mapping& mapping = builder.mapping();
    const Extractor part(ops);
    const bool from_host = mapping.settings.dispatch == Dispatch::host;
    Routine routine{.name = ops.name + " kernels", .axes = {mapping.tensor_axis()}};
    const QueueId launched =
        from_host
            ? routine.add_queue({"launched kernels", unbounded, mapping.system().host.runs_ahead ? 1 : 0})
            : none;
    Thread device{"device"};
    Thread host{"host"};
    double prefetched = 0;
    for (std::size_t first = 0, last = 1; first < ops.ops.size(); first = last++) {
      while (rules.fuses && last < ops.ops.size() && rules.fuses(ops.ops[last - 1], ops.ops[last])) ++last;
      if (from_host) {
        builder.dispatch(host);
        host.signal(launched);
        device.receive(launched);
      }
      if (rules.lays_out_inputs) builder.lay_out_input(device);
      const Block kernel = part(first, last);
      if (const RoutineId own = rules.routine_of ? rules.routine_of(kernel) : none; own != none) {
        builder.start_kernel(device);
        device.call(own);
      } else {
        builder.launch(device, kernel, &prefetched);
      }
    }
    routine.threads.push_back(std::move(device));
    if (from_host) routine.threads.push_back(std::move(host));
    thread.call(builder.add(std::move(routine)));
  };
}

}  // namespace dfsim
