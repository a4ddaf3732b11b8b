#include "mapping/strategies/tiled/multicast_matmul.h"

#include <fmt/format.h>

#include <numeric>

#include "graph/ir/block_builder.h"
#include "mapping/passes/extract.h"

namespace dfsim {
namespace {

class MatmulBuilder {
 public:
  MatmulBuilder(ProgramBuilder& builder, const Block& ops, std::string name, double read_ahead)
      : builder_(builder),
        mapping_(builder.mapping()),
        routes_(builder),
        op_(ops.ops.front()),
        shape_(product_on_cores(mapping_, op_).value_or(op_.products.front())),
        tile_(mapping_.system().pe.tile),
        blocking_(choose_blocking(mapping_, shape_)),
        routine_{.name = std::move(name)},
        right_home_(shape_.right_is_stored ? mapping_.settings.weights_in : mapping_.settings.activations_in),
        output_home_(mapping_.tier_of(ops.role(op_.writes[0]))),
        read_ahead_(read_ahead) {
    const auto share = [&](const Access& access, bool stored) {
      const Tensor& tensor = ops.tensors[access.tensor];
      return off_chip_share(mapping_, tensor, tensor.stashed && stored);
    };
    const bool backward = op_.phase != Phase::forward;
    off_chip_ = {share(op_.reads[0], backward), share(op_.reads[1], backward), share(op_.writes[0], true)};
    if (read_ahead > 0)
      off_chip_.right = std::max(off_chip_.right - read_ahead / ops.bytes(op_.reads[1]).real(), 0.0);
    blocking_.blocks *= std::max<Count>(op_.experts_at_work(), 1);
    if (off_chip_.output == 0) output_home_ = sram;
  }

  RoutineId build() && {
    for (std::size_t core = 0; core < blocking_.cores.size(); ++core) {
      // The slab being multiplied is out of the queue, so one place makes a double buffer.
      lefts_.push_back({node(core), routine_.add_queue({"left slabs", 1})});
      rights_.push_back({node(core), routine_.add_queue({"right slabs", 1})});
    }
    const Format precision = mapping_.workload().formats.precision;
    for (Count row = 0; row < blocking_.rows; ++row) {
      add_reader("left", row, blocking_.rows, every(lefts_, row * blocking_.columns, 1, blocking_.columns),
                 blocking_.block_rows, size_of(tile_.m * tile_.k, precision),
                 mapping_.settings.activations_in, off_chip_.left, 1);
    }
    for (Count column = 0; column < blocking_.columns; ++column) {
      add_reader("right", column, blocking_.columns,
                 every(rights_, column, blocking_.columns, blocking_.rows), blocking_.block_columns,
                 size_of(tile_.k * tile_.n, shape_.right), right_home_, off_chip_.right, 0);
    }
    add_cores();
    return builder_.add(std::move(routine_));
  }

 private:
  using Targets = std::vector<NocRoutes::Target>;

  Fabric::Node node(std::size_t core) const { return routes_.fabric().node_of_pe(blocking_.cores[core]); }
  int network(int wanted) const { return wanted % routes_.fabric().networks(); }

  static Targets every(const Targets& all, Count first, Count stride, Count count) {
    Targets some;
    for (Count index = 0; index < count; ++index) some.push_back(all[first + index * stride]);
    return some;
  }

  /// Tiles are interleaved over the controllers. Each of `users` takes from as few as keeps all equally busy.
  std::vector<Count> controllers_for(TierId tier, Count user, Count users) const {
    const Count all =
        mapping_.system().tiers[tier].attach == Attach::pe ? 1 : std::ssize(routes_.controllers(tier));
    std::vector<Count> own(all / std::gcd(all, users));
    for (Count index = 0; index < std::ssize(own); ++index)
      own[index] = (user * std::ssize(own) + index) % all;
    return own;
  }

  void add_reader(const char* operand, Count index, Count readers, const Targets& cores, Count width,
                  Bytes tile_bytes, TierId home, double off_chip, int noc) {
    const Count tiles = width * blocking_.slab;
    const std::string name = fmt::format("{} {} slab", routine_.name, operand);
    const QueueId fetched = routine_.add_queue({name});
    std::vector<TransferId> reads;
    if (home != sram && off_chip > 0) {
      const std::vector<Count> controllers = noc == 0 && !blocking_.controllers.empty()
                                                 ? std::vector{blocking_.controllers[index]}
                                                 : controllers_for(home, index, readers);
      const auto parts = std::ssize(controllers);
      for (const Count controller : controllers) {
        reads.push_back(
            routes_.read({name, ceil_div(Bytes(part_of((tile_bytes * tiles).value(), 0, off_chip)), parts),
                          ceil_div(tiles, parts), network(noc)},
                         home, controller, {cores[0].node, fetched}));
      }
    }

    // The second NoC runs the other way round, so both multicasts take the first, one along each dimension.
    std::vector<TransferId> copies;
    const Count reach = mapping_.settings.enables("multicast") ? std::ssize(cores) - 1 : 1;
    for (Count first = 1; first < std::ssize(cores); first += reach)
      copies.push_back(
          routes_.send({name, tile_bytes * tiles}, cores[0].node, every(cores, first, 1, reach)));
    Thread& thread = routine_.threads.emplace_back(Thread{name});
    thread.repeat(blocking_.blocks, [&] {
      thread.repeat(blocking_.slabs, [&] {
        for (const TransferId read : reads) thread.send(read, Until::posted);
        if (!reads.empty())
          thread.idle(to_ticks(mapping_.system().noc.issue_time * (real(tiles) * off_chip)));
        for (std::size_t part = 0; part < reads.size(); ++part) thread.receive(fetched);
        for (const TransferId copy : copies) thread.send(copy, Until::left);
        thread.signal(cores[0].queue);
      });
    });
  }

  TaskId slab_task(bool slow, ResourceId core) {
    BlockBuilder out(routine_.name, BlockKind::layer, mapping_.workload().formats.precision);
    const BlockBuilder::Linear slab{blocking_.block_rows * tile_.m, blocking_.slab * tile_.k,
                                    blocking_.block_columns * tile_.n, shape_.right};
    const TensorId sums = out.linear("slab", out.input(Wide{slab.rows} * slab.in), slab);
    out.last_op().products[0].weighted = shape_.weighted;
    const Block block = std::move(out).finish(sums);
    const double slabs = real(std::ssize(blocking_.cores) * blocking_.blocks * blocking_.slabs);
    const TaskId task = builder_.placed({.block = &block,
                                         .ops = all_ops(block),
                                         .has_slow_pe = slow,
                                         .model_flops = op_.model_flops().real() * op_.share / slabs},
                                        core);
    if (read_ahead_ > 0) builder_.read_ahead(task, right_home_, read_ahead_ / slabs);
    return task;
  }

  void add_cores() {
    const System& system = mapping_.system();
    std::map<bool, TaskId> by_speed;
    for (std::size_t core = 0; core < blocking_.cores.size(); ++core) {
      const Point place = blocking_.cores[core];

      const std::string name = fmt::format("{} {}x{}", system.pe.compute_unit, place.x, place.y);
      const ResourceId pe = builder_.resource(builder_.pe_group(name, {place.x, place.y, 1, 1}));
      const auto [first, is_new] = by_speed.try_emplace(system.faults.slow_pes.contains(place));
      if (is_new) first->second = slab_task(first->first, pe);
      const TaskId multiply = is_new ? first->second : builder_.alike(first->second, pe);
      // The block's sums stay in the output buffer, which the writer must have emptied before the next
      // begins.
      const QueueId finished = routine_.add_queue({"output blocks"});
      const QueueId emptied = routine_.add_queue({"empty output buffers", unbounded, 1});
      Thread thread{name};
      thread.repeat(blocking_.blocks, [&] {
        if (output_home_ != sram) thread.receive(emptied);
        thread.repeat(blocking_.slabs, [&] {
          thread.receive(lefts_[core].queue);
          thread.receive(rights_[core].queue);
          thread.work(multiply);
        });
        if (output_home_ != sram) thread.signal(finished);
      });
      routine_.threads.push_back(std::move(thread));
      if (output_home_ != sram) add_writer(core, finished, emptied);
    }
  }

  void add_writer(std::size_t core, QueueId finished, QueueId emptied) {
    const Count tiles = blocking_.block_rows * blocking_.block_columns;
    const Bytes bytes(
        part_of((size_of(tile_.m * tile_.n, mapping_.workload().formats.precision) * tiles).value(), 0,
                off_chip_.output));
    const std::vector<Count> controllers =
        controllers_for(output_home_, static_cast<Count>(core), std::ssize(blocking_.cores));
    const auto parts = std::ssize(controllers);
    Thread thread{routine_.name + " output block"};
    const QueueId written = routine_.add_queue({thread.name});
    thread.repeat(blocking_.blocks, [&] {
      thread.receive(finished);
      for (const Count controller : controllers) {
        thread.send(routes_.write({thread.name, ceil_div(bytes, parts), ceil_div(tiles, parts)}, node(core),
                                  output_home_, controller, written),
                    Until::posted);
      }
      for (Count part = 0; part < parts; ++part) thread.receive(written);
      thread.signal(emptied);
    });
    routine_.threads.push_back(std::move(thread));
  }

  ProgramBuilder& builder_;
  const Mapping& mapping_;
  NocRoutes routes_;
  const Op& op_;
  Product shape_;
  Tile tile_;
  Blocking blocking_;
  Routine routine_;
  TierId right_home_;
  TierId output_home_;
  double read_ahead_;
  /// The share of each that the cores do not keep between operators.
  struct {
    double left;
    double right;
    double output;
  } off_chip_{};
  Targets lefts_;
  Targets rights_;
};

}  // namespace

RoutineId multicast_matmul(ProgramBuilder& builder, const Block& ops, std::string name, double read_ahead) {
  return MatmulBuilder(builder, ops, std::move(name), read_ahead).build();
}

}  // namespace dfsim
