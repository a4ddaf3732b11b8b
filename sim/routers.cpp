// Packets through input-queued wormhole routers with virtual channels and credits. A packet crosses a link as
// one event, and waits for one more each time that it finds its way barred.
#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <ranges>
#include <utility>

#include "base/errors.h"
#include "base/limits.h"
#include "base/text.h"
#include "sim/packets.h"

namespace dfsim {
namespace {

/// A wafer's links are visited at random, which small pages would make twice as slow.
template <class T>
void fill_in_huge_pages(std::vector<T>& table, std::size_t size) {
  table.reserve(size);
#ifdef MADV_HUGEPAGE
  constexpr std::size_t huge_page = 1 << 21;
  void* first = table.data();
  if (std::size_t bytes = size * sizeof(T); std::align(huge_page, huge_page, first, bytes) != nullptr)
    madvise(first, bytes / huge_page * huge_page, MADV_HUGEPAGE);
#endif
  table.resize(size);
}

class Routers final : public Packets {
 public:
  explicit Routers(const Setting& setting);

 private:
  /// Links are numbered along their rows and columns, so that a route lies together in memory.
  using LinkId = std::int32_t;
  static constexpr Ticks long_ago = -max_ticks;

  struct Channel {
    Ticks entered = long_ago;    ///< When the last packet's head was sent into it.
    Ticks left = long_ago;       ///< When the last packet's last piece began to leave.
    int owner = none;            ///< The packet that will be sent next.
    int last = none;             ///< Of those whose heads are in its buffer.
    std::int32_t packets = 0;    ///< In its buffer, or on their way there.
    std::int32_t onward = none;  ///< The channel that a packet longer than the buffer goes on in.
  };
  /// A port of one router, with the input port of the next that it feeds. It fills one cache line.
  struct alignas(64) Link {
    Ticks free_at = 0;
    Ticks input_free_at = 0;  ///< An input port passes one packet at a time to its router's switch.
    double waited = 0;
    std::int32_t packets = 0;
    int last_waiter = none;  ///< Of a ring of packets that wait for one of its channels.
    Channel first;
  };
  /// The channels of a link that a packet may take.
  enum class Class : std::uint8_t { any, before_dateline, past_dateline, spill };
  struct Packet {
    Ticks ready = 0;  ///< When its head could first have taken `out`.
    LinkId in = none;
    LinkId out = none;
    int behind = none;  ///< The next in its buffer.
    std::int32_t hops = 0;
    std::int16_t straight = 0;  ///< Links after `out` that follow it in line.
    std::int8_t step = 0;
    std::int8_t in_channel = none;
    std::int8_t out_channel = none;
    Class may_take = Class::any;
    bool lacks_credit = false;
    bool leaves = false;
  };
  /// What a packet needs only now and then.
  struct Journey {
    Trip trip;
    int next_waiter = none;
    std::int32_t tail = none;  ///< The channel that its last piece is in.
    std::int32_t buffers = 0;  ///< That it fills behind its head's.
  };

  /// The packets that left their routers together, and met nothing in their way. They share one event.
  struct Wave {
    Ticks time;
    std::vector<int> packets;
  };
  static constexpr int a_wave = 0;  ///< As an event's id. Those of packets follow.

  LinkId link_of(Fabric::Port port) const;
  Fabric::Port port_of(LinkId link) const;
  std::int32_t channel_id(LinkId link, int channel) const { return link * stride_ + channel; }
  Channel& channel_of(LinkId link, int number) {
    return number == 0 ? links_[link].first : other_channels_[link * (stride_ - 1) + number - 1];
  }
  bool wraps(Fabric::Port link) const;
  std::pair<int, int> channels_of(Class kind) const;

  [[gnu::noinline]] void send_next(int source, Ticks earliest);
  [[gnu::noinline]] void route(int id, Packet& packet);
  void spill_before_a_turn(int id, Packet& packet) const;
  void advance(std::span<const Event> events) override;
  [[gnu::flatten]] void play_wave();
  void try_to_cross(int id);
  bool take_channel(int id, Packet& packet);
  void hand_on_channel(LinkId link, int channel);
  Ticks credit_time(const Channel& channel) const;
  void cross(int id, Packet& packet);
  void leave_input(int id, Packet& packet);
  void draw_tail_on(int id, const Packet& packet, Channel& channel);
  void vacate(Channel& channel, Ticks at);
  void report_loads();
  void wake(int id, Ticks at);

  int channels_;
  bool is_torus_;
  /// With one more channel a link, where routes need a way to spill.
  int stride_;
  std::int32_t width_;
  std::int32_t height_;
  /// The part of the way in that a credit waits for. The rest delays every packet alike, and is added at the
  /// end.
  Ticks to_router_;
  Ticks credit_latency_;
  Ticks allocation_;  ///< Between two packets in one channel.
  Ticks buffer_time_;
  Count room_;        ///< The packets that a buffer holds, and at least one.
  Count pieces_;      ///< The buffers that a packet fills.
  Ticks piece_time_;  ///< From one such piece to the next.
  Ticks last_piece_;
  Ticks length_;  ///< From a packet's head to its tail, if nothing is in its way.
  std::vector<Link> links_;
  std::vector<Channel> other_channels_;
  Pool<Packet> packets_;
  std::vector<Journey> journeys_;
  std::deque<Wave> waves_;
  std::vector<int> spare_wave_;
  Count large_waves_ = 0;
  std::vector<std::vector<Fabric::Port>> routes_;  ///< By packet, if there are dead links.
};

Routers::Routers(const Setting& setting)
    : Packets(setting),
      channels_(static_cast<int>(system_.noc.virtual_channels)),
      is_torus_(system_.noc.topology == NocTopology::torus ||
                system_.noc.topology == NocTopology::dual_torus),
      stride_(channels_ + (fabric_.has_dead_links() || (is_torus_ && channels_ == 1) ? 1 : 0)),
      width_(static_cast<std::int32_t>(fabric_.grid().x)),
      height_(static_cast<std::int32_t>(fabric_.grid().y)),
      buffer_time_(std::max<Ticks>(to_ticks(system_.noc.link_time(system_.noc.buffer, 0)), 1)) {
  if (const Count all = fabric_.ports() * stride_; all > limits::virtual_channels) {
    throw InputError(fmt::format(
        "synthetic traffic on {} virtual channels is past the limit of {}; lower system.noc.virtual_channels",
        with_commas(all), with_commas(limits::virtual_channels)));
  }
  // A crossbar's latency lies before its buffers. A credit skips the router's half of a hop.
  const Ticks hop = system_.noc.topology == NocTopology::crossbar ? 0 : hop_latency_;
  to_router_ = std::min(ramp_latency_, hop);
  const Ticks cycle = std::max<Ticks>(cycle_, 1);
  credit_latency_ = std::min(hop, ceil_div(hop / 2, cycle) * cycle);
  // A router with a pipeline of four stages spends one on allocating a channel. A shorter one overlaps that.
  allocation_ = hop >= 4 * cycle - 2 ? cycle : 0;
  const Bytes packet = bytes_ + system_.noc.header;
  room_ = static_cast<Count>(std::clamp<Wide>(system_.noc.buffer.value() / packet.value(), 1, 1 << 30));
  pieces_ = static_cast<Count>(ceil_div(packet.value(), system_.noc.buffer.value()));
  piece_time_ = std::max(buffer_time_, hop - allocation_ + credit_latency_);
  if (Wide{pieces_} * piece_time_ > max_ticks) reject_too_long();
  last_piece_ = std::max<Ticks>(link_time_ - (pieces_ - 1) * buffer_time_, 0);
  length_ = link_time_ + (pieces_ - 1) * (piece_time_ - buffer_time_);
  fill_in_huge_pages(links_, fabric_.ports());
  fill_in_huge_pages(other_channels_, links_.size() * (stride_ - 1));
  fill_in_huge_pages(packets_.all(), sources());
  packets_.all().clear();
  for (int source = 0; source < sources(); ++source) send_next(source, state_.now);
}

Routers::LinkId Routers::link_of(Fabric::Port port) const {
  const Fabric::Node node = fabric_.owner(port);
  const std::int32_t side = fabric_.side(port);
  const bool in_column = side == Fabric::south || side == Fabric::north;
  return side * width_ * height_ + (in_column ? node % width_ * height_ + node / width_ : node);
}

Fabric::Port Routers::port_of(LinkId link) const {
  const std::int32_t side = link / (width_ * height_);
  const std::int32_t place = link % (width_ * height_);
  const bool in_column = side == Fabric::south || side == Fabric::north;
  return fabric_.port(in_column ? place % height_ * width_ + place / height_ : place, side);
}

bool Routers::wraps(Fabric::Port link) const {
  const bool forward = fabric_.side(link) == Fabric::east || fabric_.side(link) == Fabric::south;
  return forward != (fabric_.across(link) > fabric_.owner(link));
}

std::pair<int, int> Routers::channels_of(Class kind) const {
  const int half = (channels_ + 1) / 2;
  if (kind == Class::any) return {0, channels_};
  if (kind == Class::spill) return {channels_, channels_ + 1};
  return kind == Class::before_dateline ? std::pair(0, half) : std::pair(half, channels_);
}

void Routers::send_next(int source, Ticks earliest) {
  const std::optional<Trip> trip = make(source, earliest);
  if (!trip) return;
  const Ticks ready = std::max(trip->made, earliest);
  const int id = packets_.add({.ready = ready});
  journeys_.resize(packets_.all().size());
  journeys_[id] = {*trip};
  Fabric::Port first = fabric_.injection(trip->from, trip->network);
  if (fabric_.has_dead_links()) {
    routes_.resize(journeys_.size());
    routes_[id] = fabric_.route(trip->from, trip->to, trip->network);
    first = routes_[id].front();
  }
  packets_[id].out = link_of(first);
  wake(id, ready);
}

/// Chooses the next link and its class of channels, such that no cycle of packets can wait for one another.
/// Dimension order leaves only the rings of a torus, which a dateline breaks. Where that cannot help, as at a
/// detour's turn against the order, the packet spills into the router's PE and goes on from there.
void Routers::route(int id, Packet& packet) {
  const Trip& trip = journeys_[id].trip;
  const Fabric::Port last = port_of(packet.in);
  const Fabric::Node at = packet.hops == 1 ? trip.from : fabric_.across(last);
  const Fabric::Port next =
      fabric_.has_dead_links() ? routes_[id][packet.hops] : fabric_.next(at, trip.to, trip.network);
  const std::int32_t side = fabric_.side(next);
  packet.out = link_of(next);
  packet.leaves = fabric_.is_ramp(next);
  if (packet.leaves || !is_torus_) {
    packet.may_take = Class::any;
  } else if (wraps(next)) {
    packet.may_take = channels_ > 1 ? Class::past_dateline : Class::spill;
    return spill_before_a_turn(id, packet);
  } else if (side != fabric_.side(last) || packet.may_take != Class::past_dateline) {
    packet.may_take = Class::before_dateline;
  }
  if (packet.leaves) return;
  if (fabric_.has_dead_links()) return spill_before_a_turn(id, packet);
  const bool in_row = side <= Fabric::west;
  const Count from = in_row ? fabric_.place(at).x : fabric_.place(at).y;
  const Count to = in_row ? fabric_.place(trip.to).x : fabric_.place(trip.to).y;
  packet.step = side == Fabric::east || side == Fabric::south ? 1 : -1;
  const Count edge = packet.step < 0 ? 0 : (in_row ? width_ : height_) - 1;
  packet.straight = static_cast<std::int16_t>(
      std::min<Count>(std::abs(((to - from) * packet.step > 0 ? to : edge) - from) - 1, 30000));
}

void Routers::spill_before_a_turn(int id, Packet& packet) const {
  if (!fabric_.has_dead_links()) return;
  const std::int32_t side = fabric_.side(routes_[id][packet.hops]);
  const std::int32_t then = fabric_.side(routes_[id][packet.hops + 1]);
  if (then >= Fabric::first_ramp || then == side) return;
  const bool columns_first = fabric_.networks() > 1 && (side == Fabric::north || side == Fabric::west);
  if ((side >= Fabric::south) != columns_first) packet.may_take = Class::spill;
}

void Routers::advance(std::span<const Event> events) {
  for (const Event& event : events) {
    if (event.id() == a_wave) {
      play_wave();
    } else {
      try_to_cross(event.id() - 1);
    }
  }
  if (finished()) report_loads();
}

void Routers::wake(int id, Ticks at) {
  if (at != state_.now + hop_latency_) return state_.schedule(at, 0, Event::packet, id + 1);
  if (waves_.empty() || waves_.back().time != at) {
    waves_.push_back({at, std::exchange(spare_wave_, {})});
    state_.schedule(at, 0, Event::packet, a_wave);
  }
  waves_.back().packets.push_back(id);
}

void Routers::play_wave() {
  std::vector<int> wave = std::move(waves_.front().packets);
  waves_.pop_front();
  uncounted_events_ += std::ssize(wave) - 1;
  // The packets and links of a large NoC do not fit the processor's caches. Each wave inherits the order of
  // the last, so sorting one now and then keeps the links in sequence.
  constexpr std::size_t large = 1 << 15;
  constexpr Count sorted_every = 32;
  if (wave.size() > large && ++large_waves_ % sorted_every == 0) {
    auto by_link = wave |
                   std::views::transform([&](int id) { return std::int64_t{packets_[id].out} << 32 | id; }) |
                   std::ranges::to<std::vector>();
    std::ranges::stable_sort(by_link);
    std::ranges::transform(by_link, wave.begin(), [](std::int64_t key) { return static_cast<int>(key); });
  }
  for (std::size_t at = 0; at < wave.size(); ++at) {
    constexpr std::size_t ahead = 16;
    if (at + 2 * ahead < wave.size()) {
      __builtin_prefetch(&packets_[wave[at + 2 * ahead]]);
      const Packet& soon = packets_[wave[at + ahead]];
      __builtin_prefetch(&links_[std::max(soon.in, 0)]);
      __builtin_prefetch(&links_[soon.out]);
    }
    try_to_cross(wave[at]);
  }
  wave.clear();
  spare_wave_ = std::move(wave);
}

void Routers::try_to_cross(int id) {
  Packet& packet = packets_[id];
  if (packet.out_channel == none && !take_channel(id, packet)) return;
  const Channel& channel = channel_of(packet.out, packet.out_channel);
  Ticks start = std::max(links_[packet.out].free_at, channel.entered + length_ + allocation_);
  if (!packet.leaves && packet.may_take != Class::spill) {
    packet.lacks_credit = channel.packets >= room_;
    if (packet.lacks_credit) return;
    start = std::max(start, credit_time(channel));
  }
  if (packet.in != none) start = std::max(start, links_[packet.in].input_free_at);
  if (start > state_.now) return wake(id, start);
  cross(id, packet);
}

/// Of those with room, the first that is free, or else will be soonest. If all are full, the one that has
/// been so longest.
bool Routers::take_channel(int id, Packet& packet) {
  const auto [first, end] = channels_of(packet.may_take);
  std::pair best(true, 2 * max_ticks);
  for (int number = first; number < end && best > std::pair(false, state_.now); ++number) {
    const Channel& channel = channel_of(packet.out, number);
    const std::pair offer(channel.packets >= room_, channel.entered + length_ + allocation_);
    if (channel.owner != none || offer >= best) continue;
    best = offer;
    packet.out_channel = static_cast<std::int8_t>(number);
  }
  if (packet.out_channel != none) {
    channel_of(packet.out, packet.out_channel).owner = id;
    return true;
  }
  Link& link = links_[packet.out];
  journeys_[id].next_waiter =
      link.last_waiter == none ? id : std::exchange(journeys_[link.last_waiter].next_waiter, id);
  link.last_waiter = id;
  return false;
}

/// To the packet that has waited longest, of those that may take it.
void Routers::hand_on_channel(LinkId link, int channel) {
  int& last = links_[link].last_waiter;
  int before = last;
  do {
    const int id = journeys_[before].next_waiter;
    if (const auto [first, end] = channels_of(packets_[id].may_take); first <= channel && channel < end) {
      journeys_[before].next_waiter = journeys_[id].next_waiter;
      if (id == last) last = id == before ? none : before;
      packets_[id].out_channel = static_cast<std::int8_t>(channel);
      channel_of(link, channel).owner = id;
      return wake(id, state_.now + length_ + allocation_);
    }
    before = id;
  } while (before != last);
}

/// When the sender knows of room for a packet. The credits before the last one came a packet apart or more.
Ticks Routers::credit_time(const Channel& channel) const {
  const Ticks spare = pieces_ > 1 ? 0 : buffer_time_ - (channel.packets + 1) * link_time_;
  return channel.left + credit_latency_ - spare;
}

void Routers::cross(int id, Packet& packet) {
  const Ticks now = state_.now;
  const bool enters = packet.in == none;
  const Ticks duration = enters || packet.leaves ? ramp_time_ : link_time_;
  Link& link = links_[packet.out];
  link.free_at = now + duration;
  link.waited += real(now - packet.ready);
  ++link.packets;
  Channel& channel = channel_of(packet.out, packet.out_channel);
  channel.entered = now;
  channel.owner = none;
  if (link.last_waiter != none) hand_on_channel(packet.out, packet.out_channel);
  if (!enters) leave_input(id, packet);
  if (packet.leaves) {
    arrive(journeys_[id].trip, packet.hops,
           now + std::max(duration, length_) + entry_latency_ - to_router_ + ramp_latency_);
    return packets_.release(id);
  }
  packet.in = packet.out;
  packet.in_channel = std::exchange(packet.out_channel, none);
  packet.ready = now + (enters ? to_router_ : hop_latency_);
  ++packet.hops;
  ++channel.packets;
  if (packet.straight > 0) {
    --packet.straight;
    packet.out += packet.step;
  } else {
    route(id, packet);
  }
  if (const int before = std::exchange(channel.last, id); before != none) {
    packets_[before].behind = id;
  } else {
    wake(id, std::max(packet.ready, channel.left + last_piece_ + allocation_));
  }
  if (enters) send_next(journeys_[id].trip.source, now + std::max(duration, length_));
}

void Routers::leave_input(int id, Packet& packet) {
  const Ticks now = state_.now;
  links_[packet.in].input_free_at = now + link_time_;
  Channel& channel = channel_of(packet.in, packet.in_channel);
  if (const int next = std::exchange(packet.behind, none); next != none) {
    wake(next, std::max(packets_[next].ready, now + length_ + allocation_));
  } else {
    channel.last = none;
  }
  if (pieces_ == 1) return vacate(channel, now);
  draw_tail_on(id, packet, channel);
}

/// A packet that is longer than a buffer leaves one once its head is as many further on as it has pieces.
void Routers::draw_tail_on(int id, const Packet& packet, Channel& channel) {
  const Ticks now = state_.now;
  channel.left = std::max(channel.left, now + (pieces_ - 1) * piece_time_);
  Journey& journey = journeys_[id];
  // A spill channel takes the whole packet, so other packets may be in it too.
  if (packet.in_channel == channels_) vacate(channel, now);
  const bool is_swallowed = packet.leaves || packet.may_take == Class::spill;
  if (packet.in_channel != channels_) {
    channel.onward = channel_id(packet.out, packet.out_channel);
    if (journey.buffers++ == 0) journey.tail = channel_id(packet.in, packet.in_channel);
  }
  for (; journey.buffers >= (is_swallowed ? 1 : pieces_); --journey.buffers) {
    Channel& last = channel_of(journey.tail / stride_, journey.tail % stride_);
    journey.tail = last.onward;
    vacate(last, now + (pieces_ - journey.buffers) * piece_time_);
  }
}

void Routers::vacate(Channel& channel, Ticks at) {
  --channel.packets;
  channel.left = std::max(channel.left, at);
  if (channel.owner != none && std::exchange(packets_[channel.owner].lacks_credit, false))
    wake(channel.owner, std::max(credit_time(channel), state_.now));
}

void Routers::report_loads() {
  for (const auto& [number, link] : std::views::enumerate(links_)) {
    if (link.packets == 0) continue;
    const Fabric::Port crossed = port_of(static_cast<LinkId>(number));
    const double packets = link.packets;
    port(crossed).load.add({packets * real(fabric_.is_ramp(crossed) ? ramp_time_ : link_time_), link.waited,
                            packets * bytes_.real()},
                           1);
  }
}

}  // namespace

std::unique_ptr<Packets> through_routers(const Packets::Setting& setting) {
  return std::make_unique<Routers>(setting);
}

}  // namespace dfsim
