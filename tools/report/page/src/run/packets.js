import { blue, red } from "../charts/theme.js";
import { xyChart } from "../charts/xy.js";
import { figure } from "../figure.js";

export function packetFigures(run) {
  if (!run.packets) return [];
  const { bucket_s: bucket, end_s: end, latencies, sent, arrived } = run.packets;
  const line = { line: true, marks: false };
  const bins = latencies.map((packets, index) => ({
    from_s: index * bucket,
    to_s: (index + 1) * bucket,
    packets,
  }));
  const totals = [{ time_s: 0, made: 0, arrived: 0 }];
  sent.forEach((count, index) => {
    const before = totals.at(-1);
    totals.push({
      time_s: ((index + 1) * end) / sent.length,
      made: before.made + count,
      arrived: before.arrived + arrived[index],
    });
  });
  const curve = (name, key, colour, dash) => ({
    ...line,
    name,
    colour,
    dash,
    points: totals.map((row) => ({ x: row.time_s, y: row[key] })),
  });
  return [
    figure(run.titled("Latency of packets"), () => ({
      spec: xyChart({
        x: { title: "Latency", unit: "s" },
        y: { title: "Packets" },
        series: [
          {
            ...line,
            area: true,
            points: bins.flatMap((bin) => [bin.from_s, bin.to_s].map((x) => ({ x, y: bin.packets }))),
          },
        ],
      }),
      rows: () => bins,
      caption: "From when a packet is made to its arrival.",
    })),
    figure(run.titled("Packets over time"), () => ({
      spec: xyChart({
        x: { title: "Time", unit: "s" },
        y: { title: "Packets so far" },
        series: [curve("Made", "made", blue), curve("Arrived", "arrived", red, [5, 3])],
      }),
      rows: () => totals,
      caption: "A gap that keeps growing shows a saturated network.",
    })),
  ];
}
