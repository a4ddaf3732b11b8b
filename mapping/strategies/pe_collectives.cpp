// Collectives among the PEs of one chip, as messages on its NoC. They run along the rows and then along the
// columns of a rectangle. On a crossbar all PEs are one line.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>

#include "base/errors.h"
#include "base/limits.h"
#include "base/text.h"
#include "mapping/lowering/noc_routes.h"
#include "mapping/strategies/pe_work.h"
#include "mapping/strategies/uncompiled.h"

namespace dfsim {
namespace {

struct PeCollectiveOptions {
  std::optional<Grid> grid;
};

/// The routers of the members that work together. The first is the root.
using PeLine = std::vector<Fabric::Node>;

/// Lines that do the same at once, on links of their own. Each that is listed stands for so many `copies`.
struct PeLines {
  std::vector<PeLine> listed;
  Count copies = 1;

  Count length() const { return std::ranges::max(listed | std::views::transform(std::ranges::ssize)); }
  Count count() const { return std::ssize(listed) * copies; }
};

/// How a line is summed into its root: in groups of `fan_in` members, then in groups of their roots, and so
/// on. A group is a chain, or else its members send straight to its root.
struct SumTree {
  Count fan_in = 2;
  bool chains = false;
  Seconds time;  ///< Estimated, for choosing.
};

/// In longer lines, scattering an all-reduce gains under 1% of its bytes' time, and squares its messages.
constexpr Count most_scattering_members = 128;

Grid grid_in_use(const Mapping& mapping) {
  return mapping.options<PeCollectiveOptions>().grid.value_or(mapping.system().pe.grid);
}

class PeCollective {
 public:
  explicit PeCollective(ProgramBuilder& builder)
      : builder_(builder),
        system_(builder.system()),
        call_(*builder.mapping().workload().as<CollectiveCall>()),
        algorithm_(builder.mapping().settings.algorithm),
        routes_(builder),
        thread_{fmt::format("{} of {}", name_of(call_.kind), to_text(call_.bytes))} {
    find_lines();
  }

  RoutineId run() && {
    switch (call_.kind) {
      case Collective::broadcast:
        broadcast();
        break;
      case Collective::gather:
        gather();
        break;
      case Collective::reduce:
        reduce();
        break;
      case Collective::all_gather:
        all_gather();
        break;
      case Collective::reduce_scatter:
        reduce_scatter();
        break;
      case Collective::all_to_all:
        for (const PeLines& lines : axes_) exchange_pieces(lines, ceil_div(call_.bytes, lines.length()));
        break;
      case Collective::all_reduce:
        all_reduce();
        break;
    }
    return builder_.add(Routine{.name = thread_.name, .threads = {thread_}});
  }

 private:
  using Node = Fabric::Node;
  using Send = std::function<void(TransferId)>;

  bool is_crossbar() const { return system_.noc.topology == NocTopology::crossbar; }
  /// A bulk-synchronous chip cannot add while words pass.
  bool can_chain() const { return !system_.noc.barrier; }

  bool may_fold() const {
    return system_.faults.dead_pes.empty() && system_.faults.dead_links.empty() &&
           builder_.mapping().settings.enables("fold-lines");
  }

  void find_lines() {
    const Grid grid = grid_in_use(builder_.mapping());
    const Faults& faults = system_.faults;
    const bool folds = may_fold();
    const auto add_live = [&](PeLine& line, Point pe) {
      if (!faults.dead_pes.contains(pe)) line.push_back(routes_.fabric().node_of_pe(pe));
    };
    if (is_crossbar()) {
      PeLine all;
      for (Count pe = 0; pe < grid.size(); ++pe) add_live(all, {pe % grid.x, pe / grid.x});
      axes_ = to_root_ = {{{all}}};
      return;
    }
    PeLines rows{.copies = folds ? grid.y : 1};
    PeLines columns{.copies = folds ? grid.x : 1};
    PeLine roots;
    for (Count y = 0; y < grid.y; ++y) {
      PeLine row;
      for (Count x = 0; x < (folds && y > 0 ? 1 : grid.x); ++x) add_live(row, {x, y});
      if (!row.empty()) roots.push_back(row.front());
      if (!row.empty() && (!folds || y == 0)) rows.listed.push_back(std::move(row));
    }
    for (Count x = 0; x < (folds ? 1 : grid.x); ++x) {
      for (PeLine& column = columns.listed.emplace_back(); const Count y : std::views::iota(Count{0}, grid.y))
        add_live(column, {x, y});
    }
    const auto is_single = [](const PeLines& lines) { return lines.length() < 2; };
    std::erase_if(axes_ = {rows, columns}, is_single);
    std::erase_if(to_root_ = {rows, {{roots}}}, is_single);
  }

  /// Refuses routes with so many more links, before they are searched for.
  void check_links(double links) const {
    if (real(listed_links_) + links <= real(limits::listed_hops)) return;
    throw InputError(fmt::format(
        "the routes of {} among these PEs are past the limit of {} links; take a smaller mapping.grid",
        name_of(call_.kind), with_commas(limits::listed_hops)));
  }

  /// All lines send their messages at once, and the phase ends with the last of them.
  void phase(const PeLines& lines, const std::function<void(const PeLine&, const Send&)>& messages) {
    Thread sending{thread_.name};
    const Send send = [&](TransferId transfer) {
      builder_.stand_for(transfer, lines.copies);
      listed_links_ += std::ranges::count_if(builder_.program().transfers[transfer].hops,
                                             [](const Hop& hop) { return hop.resource != none; });
      check_links(0);
      sending.send(transfer, Until::posted);
    };
    for (const PeLine& line : lines.listed) {
      if (line.size() > 1) messages(line, send);
    }
    builder_.start_exchange(thread_, builder_.all_pes());
    builder_.meet_at_barrier(thread_);
    thread_.call(builder_.add(Routine{.name = thread_.name, .threads = {std::move(sending)}}));
  }

  NocRoutes::Message message(Bytes bytes, int network = 0) const { return {thread_.name, bytes, 1, network}; }

  /// The other members that `from` reaches sooner on that NoC, the farthest first.
  std::vector<NocRoutes::Target> targets(const PeLine& line, Node from, int network) const {
    std::vector<std::pair<Node, Node>> by_distance;
    for (const Node to : line) {
      if (to != from && routes_.nearer_network(from, to) == network)
        by_distance.emplace_back(-routes_.fabric().distance(from, to, network), to);
    }
    if (!is_crossbar()) std::ranges::sort(by_distance);
    std::vector<NocRoutes::Target> all;
    for (const Node to : by_distance | std::views::values) all.push_back({to});
    return all;
  }

  /// One message on each NoC: the same bytes for all others, or with `scatters` so many for each.
  void to_all(const PeLine& line, Node from, Bytes bytes, bool scatters, const Send& send) {
    for (int network = 0; network < routes_.fabric().networks(); ++network) {
      if (const auto others = targets(line, from, network); !others.empty()) {
        send(scatters ? routes_.scatter(message(bytes, network), from, others)
                      : routes_.send(message(bytes, network), from, others));
      }
    }
  }

  /// The farthest go first, so that their way is hidden behind the others' bytes.
  void to_first(const PeLine& line, Bytes bytes, const Send& send) {
    for (const Node from : line | std::views::drop(1) | std::views::reverse)
      send(routes_.send(message(bytes, routes_.nearer_network(from, line.front())), from, {{line.front()}}));
  }

  /// All ports of a crossbar are alike. A corner has the longest wires, so it stands for all: as the sender
  /// of pieces that differ, or as the receiver of multicasts.
  void exchange_through_a_corner(const PeLine& all, Bytes piece, bool scatters) {
    phase({{all}, std::ssize(all)}, [&](const PeLine& line, const Send& send) {
      if (scatters) return to_all(line, line.front(), piece, true, send);
      for (const Node from : line | std::views::drop(1))
        send(routes_.send(message(piece), from, {{line.front()}}));
    });
  }

  void exchange_pieces(const PeLines& lines, Bytes piece, bool scatters = true) {
    if (is_crossbar() && may_fold()) return exchange_through_a_corner(lines.listed.front(), piece, scatters);
    // Among dead links, the way to each member is searched for by itself.
    const double members = real(lines.length());
    check_links(real(std::ssize(lines.listed)) * members * members *
                (routes_.fabric().has_dead_links() ? std::max(members / 16, 1.0) : 1));
    phase(lines, [&](const PeLine& line, const Send& send) {
      for (const Node from : line) to_all(line, from, piece, scatters, send);
    });
  }

  /// One multicast reaches all members. Its branches meet on no link, so where the columns are alike, the one
  /// that it reaches last stands for all.
  void broadcast() {
    PeLines all{{axes_.front().listed | std::views::join | std::ranges::to<PeLine>()}};
    PeLine& members = all.listed.front();
    const Node root = members.front();
    if (axes_.size() == 2 && axes_.front().copies > 1) {
      const Fabric& fabric = routes_.fabric();
      const PeLine& column = axes_.back().listed.front();
      std::pair<Node, Node> farthest;
      for (const auto [top, left] : std::views::cartesian_product(members, column)) {
        const Node to = top + left - root;
        farthest = std::max(farthest, {fabric.distance(root, to, routes_.nearer_network(root, to)), top});
      }
      for (const Node left : column | std::views::drop(1)) members.push_back(farthest.second + left - root);
      all.copies = std::llround(real(axes_.front().copies * axes_.back().copies) / real(std::ssize(members)));
    }
    if (routes_.fabric().has_dead_links()) check_links(real(std::ssize(members) * axes_.front().length()));
    phase(all, [&](const PeLine& line, const Send& send) { to_all(line, root, call_.bytes, false, send); });
  }

  void gather() {
    Count holders = 1;
    for (const PeLines& lines : to_root_) holders *= lines.length();
    for (const PeLines& lines : to_root_) {
      const Bytes piece = ceil_div(call_.bytes, std::exchange(holders, holders / lines.length()));
      phase(lines, [&](const PeLine& line, const Send& send) { to_first(line, piece, send); });
    }
  }

  void all_gather() {
    Count holders = 1;
    for (const PeLines& lines : axes_) holders *= lines.length();
    for (const PeLines& lines : axes_ | std::views::reverse)
      exchange_pieces(lines, ceil_div(call_.bytes, std::exchange(holders, holders / lines.length())), false);
  }

  Seconds wire(Bytes bytes) const { return system_.noc.ramp_time(bytes, 1); }
  Seconds stream(Bytes bytes) const { return std::max(wire(bytes), builder_.costs().sum(bytes)); }
  /// What a message takes to enter and leave the NoC, apart from the links that any algorithm has to cross.
  Seconds visit() const {
    return system_.noc.ramp_latency * 2 + (is_crossbar() ? system_.noc.hop_latency : Seconds());
  }
  /// From so many members to one, which then adds.
  Seconds star(Count members, Bytes bytes) const {
    return (can_chain() ? Seconds() : system_.noc.barrier + system_.overhead.kernel) + visit() +
           (wire(bytes) + builder_.costs().sum(bytes)) * (members - 1);
  }
  Seconds chain(Count members, Bytes bytes) const {
    return (visit() + Seconds(1 / system_.clock.real())) * (members - 1) + stream(bytes);
  }

  SumTree plan_sum(Count members) const {
    std::vector<SumTree> trees;
    for (Count levels = 1; trees.empty() || trees.back().fan_in > 2; ++levels) {
      const auto fan_in =
          std::max<Count>(std::llround(std::ceil(std::pow(real(members), 1 / real(levels)) - 1e-9)), 2);
      for (const bool chains : {false, true}) {
        SumTree& tree = trees.emplace_back(fan_in, chains && can_chain());
        for (Count left = members; left > 1; left = ceil_div(left, fan_in)) {
          const Count group = std::min(left, fan_in);
          tree.time += tree.chains ? chain(group, call_.bytes) : star(group, call_.bytes);
        }
      }
    }
    const auto is_unnamed = [&](const SumTree& tree) {
      if (algorithm_ == Algorithm::tree) return tree.fan_in >= members;
      return tree.fan_in < members || tree.chains == (algorithm_ == Algorithm::direct);
    };
    if (algorithm_ != Algorithm::automatic && !std::ranges::all_of(trees, is_unnamed))
      std::erase_if(trees, is_unnamed);
    return std::ranges::min(trees, {}, &SumTree::time);
  }

  void reduce() {
    for (PeLines lines : to_root_) {
      const SumTree tree = plan_sum(lines.length());
      while (lines.length() > 1) {
        PeLines groups{.copies = lines.copies};
        for (PeLine& line : lines.listed) {
          for (const auto group : std::views::chunk(line, tree.fan_in))
            groups.listed.emplace_back(std::from_range, group);
          line = std::views::stride(line, tree.fan_in) | std::ranges::to<PeLine>();
        }
        phase(groups, [&](const PeLine& group, const Send& send) {
          if (!tree.chains) return to_first(group, call_.bytes, send);
          send(routes_.chain(message(call_.bytes), {group.rbegin(), group.rend()}));
        });
        if (!tree.chains) thread_.work(builder_.sum(call_.bytes * (groups.length() - 1), groups.count()));
      }
    }
  }

  /// The time of a reduce-scatter along lines of so many members, by chains or else directly. A link in the
  /// middle of a line carries a quarter of all direct pieces.
  Seconds scatter_time(Count members, Bytes piece, bool chains) const {
    if (chains) return chain(members, piece) + stream(piece) * (members - 1);
    const Count crowding = is_crossbar() ? 0 : std::max<Count>(members * members / 4 - members + 1, 0);
    return star(members, piece) + wire(piece) * crowding;
  }
  bool scatters_by_chains(Count members, Bytes piece) const {
    if (!can_chain() || algorithm_ == Algorithm::direct) return false;
    return algorithm_ == Algorithm::ring || algorithm_ == Algorithm::two_way_ring ||
           scatter_time(members, piece, true) < scatter_time(members, piece, false);
  }

  void reduce_scatter() {
    Bytes piece = call_.bytes;
    for (const PeLines& lines : axes_) {
      piece = ceil_div(piece, lines.length());
      if (!scatters_by_chains(lines.length(), piece)) {
        exchange_pieces(lines, piece);
        thread_.work(builder_.sum(piece * (lines.length() - 1), lines.count() * lines.length()));
        continue;
      }
      // Each piece is summed from both ends toward its owner, the longest chains first.
      phase(lines, [&](const PeLine& line, const Send& send) {
        for (Count length = std::ssize(line); length > 1; --length) {
          send(routes_.chain(message(piece), {line.begin(), line.begin() + length}));
          send(routes_.chain(message(piece), {line.rbegin(), line.rbegin() + length}));
        }
      });
    }
  }

  /// Whether an all-reduce leaves each member a piece to sum, or has one root sum all.
  bool scatters_sums() const {
    if (algorithm_ != Algorithm::automatic) return algorithm_ != Algorithm::tree;
    Seconds scattered;
    Seconds rooted = wire(call_.bytes);
    Bytes piece = call_.bytes;
    for (const PeLines& lines : axes_) {
      const Count members = lines.length();
      if (piece < Bytes(members) || (members > most_scattering_members && !is_crossbar())) return false;
      piece = ceil_div(piece, members);
      scattered += scatter_time(members, piece, scatters_by_chains(members, piece)) + wire(piece) * members;
      rooted += plan_sum(members).time;
    }
    return scattered < rooted;
  }

  void all_reduce() {
    if (scatters_sums()) {
      reduce_scatter();
      all_gather();
    } else {
      reduce();
      broadcast();
    }
  }

  ProgramBuilder& builder_;
  const System& system_;
  const CollectiveCall& call_;
  Algorithm algorithm_;
  NocRoutes routes_;
  Thread thread_;
  std::vector<PeLines> axes_;     ///< The rows, and then the columns.
  std::vector<PeLines> to_root_;  ///< The rows, and then the line of their roots.
  Count listed_links_ = 0;
};

void check_members(Mapping& mapping) {
  const System& system = mapping.system();
  const Grid grid = grid_in_use(mapping);
  check_grid(grid, system);
  const Count members = grid.size() - std::ranges::count_if(system.faults.dead_pes, [&](Point pe) {
                          return pe.x < grid.x && pe.y < grid.y;
                        });
  if (members < 2)
    throw InputError(
        "a collective among PEs needs at least 2 live ones; raise mapping.grid or mapping.pe_budget");
  if (mapping.settings.algorithm == Algorithm::in_switch)
    throw KeyError("mapping.algorithm", "in-switch", "the routers of a NoC cannot sum");
  const Bytes bytes = mapping.workload().as<CollectiveCall>()->bytes;
  if (const Bytes room = system.pe.memory - system.pe.reserved; bytes > room) {
    throw DoesNotFit(fmt::format("sram has {} in a {}, but the buffer is {}.", to_text(room),
                                 system.pe.compute_unit, to_text(bytes)));
  }
}

std::any read_pe_collective_options(Reader& in, const Settings& /*shared*/) {
  return PeCollectiveOptions{in.has("grid") ? std::optional(in.grid("grid")) : std::nullopt};
}

std::vector<Knob> pe_collective_knobs(const Job& job, const Settings& /*settings*/) {
  Knob::Values all = values_for(&Settings::algorithm,
                                {Algorithm::automatic, Algorithm::ring, Algorithm::tree, Algorithm::direct});
  if (!job.workload.as<CollectiveCall>()->sums()) all.resize(1);
  return {{"algorithm", {all.front()}, all}, {"grid"}};
}

}  // namespace

Strategy pe_collective_strategy() {
  return {.name = "noc-messages",
          .tensor_parallel = false,
          .pipeline_parallel = false,
          .read_options = read_pe_collective_options,
          .knobs = pe_collective_knobs,
          .passes = {{"check-members", check_members}},
          .optimisations = {"fold-lines"},
          .lower = [](ProgramBuilder& builder) { return StepRoutines{PeCollective(builder).run()}; }};
}

}  // namespace dfsim
