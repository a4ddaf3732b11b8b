#include "arch/system_schema.h"

#include "arch/system.h"

namespace dfsim {

const Schema& system_schema() {
  using namespace types;
  static const Schema schema = [] {
    const Type bytes = quantity(Dimension::bytes);
    const Type time = quantity(Dimension::time).or_zero();
    const Type bandwidth = quantity(Dimension::bandwidth);
    const Type rate = quantity(Dimension::flop_rate);
    const Type energy = quantity(Dimension::energy).or_zero();
    const Type format = choice<Format>();
    return Schema{
        "system",
        {
            {"base", text(), "", "A preset or a system file to start from"},
            {"name", text(), "custom", "What results call the system"},
            {"description", text(), "", "One line about the system"},
            {"clock", quantity(Dimension::frequency), "", "The clock that figures given in cycles follow"},
            {"pe.grid", extents(4096), "", "PEs a chip, as columns x rows"},
            {"pe.compute_unit", text(), "PE", "What the vendor calls a PE"},
            {"pe.memory_unit", text(), "",
             "A name for memory units, if they are allocated apart from compute units"},
            {"pe.memory", bytes, "", "SRAM a PE"},
            {"pe.reserved", bytes.or_zero(), "0 B",
             "The part of a PE's SRAM that code and configuration take"},
            {"pe.memory_bandwidth", bandwidth, "", "SRAM bandwidth a PE"},
            {"pe.overlaps_noc", flag(), "true", "Whether a PE computes while it exchanges data"},
            {"pe.matrix.rate.*", rate, "", "Dense matrix rate a PE, for each number format"},
            {"pe.matrix.tile", extents(65536), "1x1x1", "The smallest product, m x k x n; less is padded"},
            {"pe.matrix.efficiency", share(), "1", "The share of the rate that an inner loop achieves"},
            {"pe.matrix.wide_accumulate", share(), "1",
             "The share of the rate left with fp32 sums of narrower inputs"},
            {"pe.matrix.operand_load", bandwidth, "",
             "The rate at which the stationary operand enters the array"},
            {"pe.matrix.skips_zeros", flag(), "false", "Whether zero weights cost no time"},
            {"pe.vector.rate.*", rate, "",
             "Element-wise rate a PE, for each format; by default the matrix rate"},
            {"pe.vector.efficiency", share(), "1", "The share of the rate that element-wise kernels achieve"},
            {"noc.topology", choice<NocTopology>(), "mesh", "How the PEs of a chip are joined"},
            {"noc.link_bandwidth", bandwidth, "", "A link, each way; for a crossbar, a PE's port"},
            {"noc.hop_latency", time, "0 s", "A router and its link"},
            {"noc.ramp_latency", time, "0 s", "Entering the NoC, and again leaving it"},
            {"noc.efficiency", share(), "1",
             "The share of link bandwidth that exchanges inside a kernel achieve"},
            {"memory.*.capacity", bytes, "", "Capacity a chip"},
            {"memory.*.bandwidth", bandwidth, "", "Bandwidth a chip"},
            {"memory.*.latency", time, "0 s", "From a request to its first byte"},
            {"memory.*.efficiency", share(), "1", "The share of the bandwidth that streams achieve"},
            {"memory.*.attach", choice<Attach>(), "edge",
             "Behind controllers at the NoC's edge, or stacked over each PE"},
            {"memory.*.duplex", flag(), "false", "Whether reads and writes each have the full bandwidth"},
            {"memory.*.automatic", flag(), "true",
             "Whether data goes there without a mapping.place key that asks"},
            {"memory.*.update_bandwidth", bandwidth, "",
             "Its own rate over optimiser state, if it applies updates"},
            {"memory.*.energy", energy, "0 J", "Energy a byte"},
            {"network.*.size", count(1 << 24), "",
             "Chips in a node, or groups of the level below; by default no limit"},
            {"network.*.topology", choice<Topology>(), "ring", "How the members are joined"},
            {"network.*.shape", extents(4096), "",
             "Columns x rows of a mesh or torus; by default the squarest"},
            {"network.*.bandwidth", bandwidth, "", "A chip's link, each way"},
            {"network.*.latency", time, "0 s", "A hop"},
            {"network.*.efficiency", share(), "1", "The share of the bandwidth that payload achieves"},
            {"network.*.energy", energy, "0 J", "Energy a byte and hop"},
            {"host.bandwidth", bandwidth, "32 GB/s", "The host's link to a chip, each way"},
            {"host.latency", time, "0 s", "The latency of that link"},
            {"host.dispatch", time, "0 s",
             "The host's time to launch one kernel, with mapping.dispatch=host"},
            {"overhead.kernel", time, "0 s", "Starting a kernel on the device: its launch or barrier"},
            {"overhead.section", time, "0 s", "Loading a section's program and arguments"},
            {"overhead.collective", time, "0 s", "Starting a collective"},
            {"overhead.step", time, "0 s", "Starting a step, and handing back its result"},
            {"compiler.strategy", text(), "kernels", "The default of mapping.strategy"},
            {"compiler.precision", format, "bf16", "The default of workload.precision"},
            {"compiler.accumulate", format, "fp32", "The default of workload.accumulate"},
            {"compiler.master_weights", format, "fp32", "The default of workload.master_weights"},
            {"compiler.attention", choice({"fused", "unfused"}), "fused",
             "The default of workload.attention"},
            {"compiler.fill", share(), "1", "The share of a chip's units that placed kernels may take"},
            {"compiler.min_matrix_pes", count(1 << 24), "1",
             "The fewest PEs that a section gives to a matrix product"},
            {"compiler.max_kernel_pes", count(1 << 24), "16777216",
             "The most PEs that one placed kernel can use"},
            {"compiler.tile_tokens", count(1 << 24), "256",
             "Tokens that pass between placed kernels at a time"},
            {"compiler.buffer_depth", number(1, 64), "2",
             "Tiles that a section's buffer holds of each tensor"},
            {"power.idle", quantity(Dimension::power).or_zero(), "",
             "A chip at rest. Without it, results give no energy"},
            {"power.flop", energy, "0 J",
             "Energy a FLOP on 16-bit operands; other formats scale with their width"},
            {"power.sram_byte", energy, "0 J", "Energy a byte of SRAM"},
            {"power.noc_byte", energy, "0 J", "Energy a byte and NoC hop"},
        }};
  }();
  return schema;
}

}  // namespace dfsim
