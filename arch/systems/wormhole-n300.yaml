# Two of these chips are an n300 card, and eight a T3000, whose 2x4 mesh is run as a ring.
base: wormhole-n150
description: Tenstorrent Wormhole n300, one of the card's two 64-core chips
pe:
  grid: {value: 8x8, source: Tenstorrent Wormhole specifications}
noc:
  other_rows: {value: [0, 6, 10, 11], source: "tt-metal SoC descriptors; which rows are harvested varies"}
