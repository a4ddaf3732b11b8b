#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "base/text.h"
#include "mapping/cost/noc_routes.h"
#include "mapping/strategies/uncompiled.h"

namespace dfsim::passes {
namespace {

/// Issues each recorded transfer at its recorded time. When it ends is the NoC's to say.
class Replay {
 public:
  explicit Replay(Machine& machine)
      : system_(machine.system()), traffic_(machine.plan().workload().traffic), routes_(machine) {
    if (!system_.tiers.empty()) controllers_ = routes_.controllers(0);
  }

  Lane lane() {
    Lane lane{"recorded transfers"};
    Ticks now = 0;
    for (const RecordedTransfer& transfer : traffic_.recorded) {
      const Ticks issued = to_ticks(Seconds(real(transfer.cycle) / system_.clock.real()));
      lane.idle(issued - std::exchange(now, issued));
      const auto [known, is_new] =
          transfers_.try_emplace({node(transfer.issuer), node(transfer.first), node(transfer.last),
                                  transfer.bytes, transfer.reads, transfer.network});
      if (is_new) known->second = route(transfer);
      lane.send(known->second, Until::posted);
    }
    return lane;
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
    const Count controller = std::ranges::find(controllers_, node(transfer.first)) - controllers_.begin();
    if (controller < std::ssize(controllers_) && transfer.first == transfer.last) {
      return transfer.reads ? routes_.read(message, 0, controller, {issuer})
                            : routes_.write(message, issuer, 0, controller);
    }
    if (transfer.reads) return routes_.read(message, node(transfer.first), {issuer});
    std::vector<NocRoutes::Target> targets;
    for (Count x = std::min(transfer.first.x, transfer.last.x);
         x <= std::max(transfer.first.x, transfer.last.x); ++x) {
      for (Count y = std::min(transfer.first.y, transfer.last.y);
           y <= std::max(transfer.first.y, transfer.last.y); ++y)
        targets.push_back({node({x, y})});
    }
    return routes_.send(message, issuer, targets);
  }

  const System& system_;
  const NocTraffic& traffic_;
  NocRoutes routes_;
  std::vector<Fabric::Node> controllers_;
  std::map<std::tuple<Fabric::Node, Fabric::Node, Fabric::Node, Bytes, bool, int>, TransferId> transfers_;
};

}  // namespace

void play_traffic(Plan& plan) {
  Machine machine(plan);
  const NocTraffic& traffic = plan.workload().traffic;
  Lane lane{"traffic"};
  if (traffic.recorded.empty()) {
    plan.program.swarms.push_back({plan.system(), NocRoutes(machine).links(), traffic.pattern,
                                   plan.workload().bytes, traffic.packets, traffic.load, traffic.seed});
    lane.swarm(0);
  } else {
    lane = Replay(machine).lane();
  }
  plan.program.main = plan.program.add(Routine{.name = "traffic", .lanes = {lane}});
}

}  // namespace dfsim::passes
