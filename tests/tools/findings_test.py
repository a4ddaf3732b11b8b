"""What the papers observed must come out of the mechanisms: each test runs an example and checks its trend."""

import json
import unittest

from command_line_test import EXAMPLES, CommandTest


class FindingTest(CommandTest):
    def rows(self, name, *keys):
        """The example's rows, by the values of `keys`."""
        done = self.dfsim("sweep", EXAMPLES / "findings" / f"{name}.yaml", "--json")
        rows = json.loads(done.stdout)["rows"]
        return {tuple(map(row.get, keys)) if len(keys) > 1 else row[keys[0]]: row for row in rows}

    def assert_rises(self, rows, key):
        values = [row[key] for row in rows]
        self.assertGreater(len(values), 1)
        self.assertTrue(all(low < high for low, high in zip(values, values[1:])), (key, values))

    def assert_ratio(self, row, other, key, least, most):
        self.assertTrue(least <= row[key] / other[key] <= most, (key, row[key], other[key]))


class Cerebras(FindingTest):
    def test_layers_fill_the_wafer_and_then_crowd_it(self):
        rows = self.rows("wafer-layers", "model.layers")
        self.assert_rises([rows[1], rows[6], rows[12]], "allocation_ratio")
        self.assertAlmostEqual(rows[1]["allocation_ratio"], 0.33, delta=0.05)
        for layers in (12, 18, 24, 36, 48):
            self.assertAlmostEqual(rows[layers]["allocation_ratio"], 0.925, delta=0.015)
        for layers in (6, 12, 18, 24, 36):
            self.assertGreater(rows[layers]["load_balance"], 0.9)
        self.assert_rises([rows[1], rows[6], rows[12]], "flops_per_s")
        self.assert_rises([rows[48], rows[36], rows[18]], "flops_per_s")
        self.assertEqual(rows[78]["status"], "does_not_fit")

    def test_gains_from_batch_fade(self):
        rows = self.rows("wafer-batch", "workload.batch")
        self.assert_ratio(rows[25], rows[12], "tokens_per_s", 1.25, 2)
        self.assert_ratio(rows[400], rows[200], "tokens_per_s", 1, 1.06)

    def test_small_models_gain_from_replicas_less_and_less(self):
        rows = self.rows("wafer-replicas", "mapping.replicas")
        self.assert_rises([rows[1], rows[2], rows[4]], "tokens_per_s")
        self.assert_ratio(rows[2], rows[1], "tokens_per_s", 1.5, 2)
        self.assert_ratio(rows[8], rows[4], "tokens_per_s", 0.8, 1.5)

    def test_streaming_runs_what_does_not_fit_and_waits_for_weights(self):
        rows = self.rows("wafer-streaming", "case", "workload.batch")
        self.assertEqual(rows["resident", 1]["status"], "does_not_fit")
        self.assertEqual(rows["streamed", 1]["bottleneck"], "memory")
        self.assertEqual(rows["streamed", 64]["bottleneck"], "compute")

    def test_stencil_encodings_meet_different_limits(self):
        rows = self.rows("stencil-limits", "workload.iterations", "workload.tile")
        self.assertEqual(rows[7, "64x64"]["status"], "ok")
        self.assertIn("sram", rows[100, "64x64"]["reason"])
        self.assert_ratio(rows[3500, "128x128"], rows[3500, "64x64"], "delivered_flops_per_s", 0.98, 1.02)
        self.assertIn("no placement", rows[3500, "256x128"]["reason"])


class SambaNova(FindingTest):
    def test_levels_differ_in_reuse_allocation_and_balance(self):
        rows = self.rows("rdu-levels", "mapping.level", "model.layers")
        for level in ("O0", "O1"):
            self.assertEqual(rows[level, 24]["sections"], rows[level, 12]["sections"])
        self.assert_ratio(rows["O3", 24], rows["O3", 12], "sections", 1.7, 2)
        self.assert_rises([rows[level, 12] for level in ("O0", "O1", "O3")], "allocation_ratio")
        self.assert_rises([rows["O3", 12], rows["O1", 12]], "load_balance")
        self.assert_ratio(rows["O3", 24], rows["O3", 12], "flops_per_s", 0.9, 1.1)
        self.assertEqual(rows["O3", 12]["bottleneck"], "memory")
        self.assert_rises([rows["O3", 24], rows["O3", 12]], "load_balance")

    def test_width_raises_the_rate_and_the_sections(self):
        rows = self.rows("rdu-width", "mapping.level", "model.hidden")
        for level in ("O1", "O3"):
            self.assert_rises([rows[level, width] for width in (768, 1280, 1600)], "flops_per_s")
            self.assert_rises([rows[level, width] for width in (768, 1600, 4096)], "sections")
        self.assert_rises([rows["O3", width] for width in (768, 1600, 4096)], "load_balance")

    def test_batch_and_narrow_formats_raise_the_rate(self):
        rows = self.rows("rdu-batch-and-format", "workload.precision", "workload.batch")
        self.assert_rises([rows["bf16", batch] for batch in (1, 4, 16)], "tokens_per_s")
        self.assert_rises([rows["fp32", 16], rows["bf16", 16]], "tokens_per_s")

    def test_tensor_parallelism_loses_where_it_leaves_the_module_over_slow_links(self):
        rows = self.rows("rdu-tensor-parallel", "case", "chips")
        self.assert_ratio(rows["preset", 4], rows["preset", 2], "tokens_per_s", 1, 1.8)
        self.assert_ratio(rows["slow chassis", 4], rows["slow chassis", 2], "tokens_per_s", 0.5, 0.7)
        self.assert_ratio(rows["slow chassis", 8], rows["slow chassis", 4], "tokens_per_s", 0.8, 1.05)
        self.assertEqual(rows["slow chassis", 4]["bottleneck"], "network")


class Graphcore(FindingTest):
    def test_one_decoder_ipu_levels_off_and_fills_up(self):
        rows = self.rows("ipu-layers", "chips", "model.layers")
        self.assertIn("needs 2 chips", rows[1, None]["reason"])
        # The decoder IPU's FLOP/s are its layers times the tokens. With one layer it waits for the head.
        self.assert_ratio(rows[2, 1], rows[2, 4], "tokens_per_s", 1, 0.75 * 4)
        self.assert_ratio(rows[2, 8], rows[2, 4], "tokens_per_s", 0.9 / 2, 1.1 / 2)
        self.assert_rises([rows[2, 6], rows[2, 8]], "peak_memory_bytes.sram")
        self.assertEqual(rows[2, 10]["status"], "does_not_fit")

    def test_fullest_ipu_batch_and_partial_sums_set_the_rate(self):
        rows = self.rows("ipu-pipeline", "case")
        self.assert_ratio(rows["last is fullest"], rows["first is fullest"], "samples_per_s", 0.99, 1.01)
        self.assert_ratio(rows["last is fullest"], rows["even"], "samples_per_s", 4 / 6, 0.8)
        self.assert_ratio(rows["batch of 4"], rows["batch of 2"], "samples_per_s", 1.6, 2)
        self.assert_ratio(rows["even"], rows["fp32 sums"], "samples_per_s", 1.12, 1.5)


class Tenstorrent(FindingTest):
    def test_first_call_compiles_and_later_ones_transfer(self):
        rows = self.rows("grayskull-calls", "mapping.call")
        self.assertAlmostEqual(rows["first"]["time_s"] - rows["from-host"]["time_s"], 0.296 + 0.620, delta=1e-3)
        self.assertEqual([rows[call]["bottleneck"] for call in ("from-host", "resident")], ["host", "compute"])

    def test_narrow_formats_and_low_fidelity_are_faster(self):
        rows = list(self.rows("grayskull-formats", "point").values())
        self.assert_rises(rows, "flops_per_s")
        self.assert_ratio(rows[-1], rows[0], "flops_per_s", 2.9, 3.9)

    def test_only_large_products_scale_with_cores(self):
        rows = self.rows("grayskull-cores", "case", "mapping.grid")
        self.assert_ratio(rows["large", "1x1"], rows["large", "8x8"], "time_s", 52, 60)
        self.assert_ratio(rows["small", "1x1"], rows["small", "8x8"], "time_s", 1, 2)

    def test_sharding_helps_while_it_fits(self):
        rows = self.rows("grayskull-sharding", "case", "mapping.layout")
        self.assert_ratio(rows["fits", "interleaved"], rows["fits", "sharded"], "time_s", 1.5, 3)
        self.assertEqual(rows["too large", "sharded"]["status"], "does_not_fit")
        self.assertEqual(rows["too large", "interleaved"]["status"], "ok")


class Groq(FindingTest):
    def test_chips_divide_reading_and_stages_add_hops(self):
        rows = self.rows("groq-stages", "case")
        shown = rows["demonstration"]
        self.assert_ratio(rows["half the chips a stage"], shown, "time_by_cause.memory", 1.9, 2.1)
        self.assert_ratio(rows["more stages"], shown, "time_by_cause.memory", 0.99, 1.01)
        self.assert_ratio(rows["more stages"], shown, "time_s", 1.0001, 1.02)
        self.assert_ratio(rows["full pipeline"], shown, "tokens_per_s", 68, 72)
        self.assertAlmostEqual(shown["bound_time_s"] / shown["time_s"], 0.082, delta=0.005)


if __name__ == "__main__":
    unittest.main()
