#include "sim/simgrid_core.h"

#include <cmath>
#include <csignal>
#include <exception>
#include <map>
#include <simgrid/kernel/resource/Model.hpp>
#include <simgrid/kernel/routing/NetZoneImpl.hpp>
#include <simgrid/s4u/Comm.hpp>
#include <simgrid/s4u/Engine.hpp>
#include <simgrid/s4u/Host.hpp>
#include <utility>

#include "sim/simgrid_version.h"

namespace dfsim {
namespace {

namespace s4u = simgrid::s4u;
namespace routing = simgrid::kernel::routing;

/// Gives whatever route it was last told. The mapping has fixed all routes, so two hosts serve every flow.
class RouteZone : public routing::NetZoneImpl {
 public:
  /// Has no parent, because the engine seals its tree of zones at the first run and later runs add links.
  explicit RouteZone(const routing::NetZoneImpl& root) : NetZoneImpl("dfsim") {
    set_network_model(root.get_network_model());
    set_cpu_pm_model(root.get_cpu_pm_model());
    set_host_model(root.get_host_model());
  }

  /// The latency stays zero: SimGrid would weight a flow's share by its inverse. The tick model adds it.
  void get_local_route(const routing::NetPoint* /*from*/, const routing::NetPoint* /*to*/,
                       routing::Route* into, double* /*latency*/) override {
    into->link_list_ = route;
  }
  void get_graph(const s_xbt_graph_t* /*graph*/, std::map<std::string, xbt_node_t, std::less<>>* /*nodes*/,
                 std::map<std::string, xbt_edge_t, std::less<>>* /*edges*/) override {}

  std::vector<simgrid::kernel::resource::StandardLinkImpl*> route;
};

/// SimGrid's engine takes SIGINT for itself as it starts, even if that was ignored. This gives it back to the
/// program, and holds it off meanwhile.
class InterruptKeeper {
 public:
  InterruptKeeper() {
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    pthread_sigmask(SIG_BLOCK, &interrupt, &mask_);
    sigaction(SIGINT, nullptr, &action_);
  }
  InterruptKeeper(const InterruptKeeper&) = delete;
  InterruptKeeper& operator=(const InterruptKeeper&) = delete;
  ~InterruptKeeper() {
    sigaction(SIGINT, &action_, nullptr);
    pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
  }

 private:
  sigset_t mask_{};
  struct sigaction action_{};
};

s4u::Engine* make_engine() {
  // The defaults model TCP over a wide-area network, to the nanosecond. With `Full` updates a flow advances
  // by time differences alone, so its end does not depend on how far the engine's clock has run.
  std::vector<std::string> words{"dfsim",
                                 "--log=root.thresh:warning",
                                 "--cfg=network/model:CM02",
                                 "--cfg=network/TCP-gamma:0",
                                 "--cfg=network/crosstraffic:0",
                                 "--cfg=network/optim:Full",
                                 std::string("--cfg=") + simgrid_version::precision_option + ":1e-15",
                                 "--cfg=debug/verbose-exit:no"};
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  int count = static_cast<int>(arguments.size());
  arguments.push_back(nullptr);
  const InterruptKeeper keeper;
  return new s4u::Engine(&count, arguments.data());
}

class EngineCore final : public SimGridCore {
 public:
  EngineCore() : engine_(make_engine()), zone_(new RouteZone(simgrid_version::make_root(*engine_))) {
    from_ = simgrid_version::add_host(*zone_, "from")->seal();
    to_ = simgrid_version::add_host(*zone_, "to")->seal();
    engine_->add_model(std::make_shared<Adapter>(*this));
    simgrid_version::Flow::on_completion_cb([this](const s4u::Activity& flow) { finish(flow); });
  }

  void run(TickModel& model) override {
    model_ = &model;
    now_ = 0;
    fraction_ = unreported_ = 0;
    links_in_use_ = 0;
    engine_->run();
    ended_.clear();
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  }

  int add_link(Bandwidth bandwidth) override {
    if (links_in_use_ == std::ssize(links_)) {
      const std::string name = "link " + std::to_string(links_.size());
      links_.push_back(simgrid_version::add_link(*zone_, name, bandwidth.real())->seal());
    }
    links_[links_in_use_]->set_bandwidth(bandwidth.real());
    return links_in_use_++;
  }

  void start_flow(int flow, std::span<const int> links, double bytes) override {
    zone_->route.clear();
    for (const int link : links) zone_->route.push_back(links_[link]->get_impl());
    // Sizes are whole bytes, and a flow of none would never start.
    s4u::CommPtr comm = s4u::Comm::sendto_async(from_, to_, static_cast<std::uint64_t>(std::max(bytes, 1.0)));
    flow_of_[comm.get()] = flow;
    flows_[flow] = std::move(comm);
  }

  double remaining_bytes(int flow) const override { return flows_.at(flow)->get_remaining(); }

 private:
  /// The tick model, as one of the engine's resource models.
  class Adapter : public simgrid::kernel::resource::Model {
   public:
    explicit Adapter(EngineCore& core) : Model("dfsim"), core_(&core) {}
    double next_occurring_event(double /*now*/) override { return core_->time_to_next_event(); }
    void update_actions_state(double /*now*/, double delta) override { core_->advance(delta); }

   private:
    EngineCore* core_;
  };

  double time_to_next_event() {
    ended_.clear();
    const std::optional<Ticks> next = error_ ? std::nullopt : model_->next_event();
    asked_ = next ? std::max(real(*next - now_) - fraction_, 0.0) / ticks_per_second : -1;
    // Time that the tick model ran ahead is reported once no flow can be charged for it.
    if (flows_.empty() && unreported_ > 0)
      asked_ = std::max(asked_, 0.0) + std::exchange(unreported_, 0) / ticks_per_second;
    return asked_;
  }

  void advance(double delta) {
    if (delta != asked_) {
      fraction_ += delta * ticks_per_second;
      return;
    }
    fraction_ = 0;
    try {
      if (error_ || !model_->next_event()) return;
      now_ = model_->process_next();
      const Ticks start = std::exchange(now_, model_->process_until_a_flow());
      unreported_ += real(now_ - start);
    } catch (...) {
      // An exception must not cross the engine, which later runs use again. Live flows just run out.
      error_ = std::current_exception();
    }
  }

  void finish(const s4u::Activity& activity) {
    const auto found = flow_of_.find(&activity);
    if (found == flow_of_.end()) return;
    const int flow = found->second;
    flow_of_.erase(found);
    ended_.push_back(std::move(flows_.extract(flow).mapped()));
    // The slack keeps a flow that ends on a tick from being rounded to the next.
    const double elapsed = std::ceil(fraction_ * (1 - 1e-15) - 1e-3);
    if (!error_) model_->flow_ended(flow, now_ + static_cast<Ticks>(std::min(elapsed, real(max_ticks))));
  }

  // SimGrid tears its own objects down when the process ends.
  s4u::Engine* engine_;
  RouteZone* zone_;
  s4u::Host* from_ = nullptr;
  s4u::Host* to_ = nullptr;
  std::vector<s4u::Link*> links_;
  int links_in_use_ = 0;
  std::map<int, s4u::CommPtr> flows_;
  std::map<const s4u::Activity*, int> flow_of_;
  std::vector<s4u::CommPtr> ended_;  ///< Kept until the engine has finished with them.

  TickModel* model_ = nullptr;
  std::exception_ptr error_;
  Ticks now_ = 0;
  double fraction_ = 0;  ///< Ticks that flows have run since `now_`.
  double unreported_ = 0;
  double asked_ = -1;
};

}  // namespace

SimGridCore& SimGridCore::instance() {
  static auto* const core = new EngineCore;
  return *core;
}

}  // namespace dfsim
