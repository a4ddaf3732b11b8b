#include <fmt/format.h>

#include <utility>

#include "base/errors.h"
#include "base/text.h"
#include "mapping/lowering/noc_routes.h"
#include "mapping/strategies/uncompiled.h"

namespace dfsim {
namespace {

/// Issues each recorded transfer at its recorded time. When it ends is the NoC's to say.
class Replay {
 public:
  explicit Replay(ProgramBuilder& builder)
      : system_(builder.system()),
        traffic_(*builder.mapping().workload().as<NocTraffic>()),
        routes_(builder) {}

  /// One for each chip, since each has a NoC and memories of its own.
  std::vector<Thread> threads() {
    std::vector<Thread> threads;
    const Count chips = traffic_.chips();
    for (Count chip = 0; chip < chips; ++chip) threads.push_back({"recorded transfers", chip});
    std::vector<Ticks> now(chips);
    for (const RecordedTransfer& transfer : traffic_.recorded) {
      const Ticks issued = to_ticks(Seconds(real(transfer.cycle) / system_.clock.real()));
      Thread& thread = threads[transfer.chip];
      thread.idle(issued - std::exchange(now[transfer.chip], issued));
      const auto [known, is_new] =
          transfers_.try_emplace({node(transfer.issuer), node(transfer.first), node(transfer.last),
                                  transfer.bytes, transfer.reads, transfer.network});
      if (is_new) known->second = route(transfer);
      thread.send(known->second, Until::posted);
    }
    return threads;
  }

 private:
  Fabric::Node node(Grid place) const {
    const Grid routers = routes_.fabric().grid();
    if (place.x >= routers.x || place.y >= routers.y) {
      throw InputError(fmt::format("{}: router {} lies outside the NoC of {}, which is {}", traffic_.file,
                                   to_text(place), system_.name, to_text(routers)));
    }
    return routes_.fabric().node({place.x, place.y});
  }

  TransferId route(const RecordedTransfer& transfer) {
    const NocRoutes::Message message{
        fmt::format("{} {} {}", to_text(transfer.issuer), transfer.reads ? "reads" : "writes",
                    to_text(transfer.first)),
        transfer.bytes, 1, transfer.network % routes_.fabric().networks()};
    const Fabric::Node issuer = node(transfer.issuer);
    const Fabric::Node other = node(transfer.first);
    for (TierId tier = 0; tier < std::ssize(system_.tiers) && transfer.first == transfer.last; ++tier) {
      const std::optional<Count> controller = routes_.fabric().controller_at(system_.tiers[tier], other);
      if (!controller) continue;
      return transfer.reads ? routes_.read(message, tier, *controller, {issuer}, other)
                            : routes_.write(message, issuer, tier, *controller, none, other);
    }
    if (transfer.reads) return routes_.read(message, other, {issuer});
    const Grid routers = routes_.fabric().grid();
    const Count columns = (transfer.last.x - transfer.first.x + routers.x) % routers.x + 1;
    const Count rows = (transfer.last.y - transfer.first.y + routers.y) % routers.y + 1;
    std::vector<NocRoutes::Target> targets;
    for (Count x = transfer.first.x; x < transfer.first.x + columns; ++x) {
      for (Count y = transfer.first.y; y < transfer.first.y + rows; ++y)
        targets.push_back({node({x % routers.x, y % routers.y})});
    }
    return routes_.send(message, issuer, targets);
  }

  const System& system_;
  const NocTraffic& traffic_;
  NocRoutes routes_;
  std::map<std::tuple<Fabric::Node, Fabric::Node, Fabric::Node, Bytes, bool, int>, TransferId> transfers_;
};

}  // namespace

StepRoutines send_traffic(ProgramBuilder& builder) {
  const NocTraffic& traffic = *builder.mapping().workload().as<NocTraffic>();
  std::vector<Thread> threads{{"traffic"}};
  if (traffic.recorded.empty()) {
    threads[0].generate(
        builder.add(TrafficGenerator{builder.system(), NocRoutes(builder).links(), traffic.pattern,
                                     traffic.packet, traffic.packets, traffic.load, traffic.seed}));
  } else {
    threads = Replay(builder).threads();
  }
  return {builder.add(Routine{.name = "traffic", .threads = std::move(threads)})};
}

}  // namespace dfsim
