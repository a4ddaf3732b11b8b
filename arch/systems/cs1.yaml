# What is not listed here is unpublished for the CS-1, and taken from the CS-2.
base: cs2
description: Cerebras CS-1, one WSE-1 wafer
clock: {value: 850 MHz, estimate: [700 MHz, 1.1 GHz], note: unpublished; the CS-2's}
pe:
  grid: {value: 602x595, estimate: [602x595, 633x633], note: "400,000 cores are marketed, arXiv:2503.11698"}
  memory: {value: 48 KiB, source: "arXiv:2503.11698: 18 GB in all"}
power:
  idle: {value: 14 kW, estimate: [10 kW, 18 kW], note: "20 kW under load, second-hand"}
  flop: {value: 2.4 pJ, estimate: [1 pJ, 5 pJ]}
