"""The weight decoder against Arm's encoder, and the cache of decoded weights."""

import unittest
from unittest import mock

import numpy as np
from et_cm33_emulator.ethos_u import weight_order
from et_cm33_emulator.ethos_u.errors import BadWeights
from et_cm33_emulator.ethos_u.weight_stream import decode_weights
from ethosu import mlw_codec
from graph import Graph
from job import CONSTANTS, compile_graph
from networks import fully_connected, weights


class Weights(unittest.TestCase):
    def test_decodes_what_arm_encodes(self):
        for seed in range(150):
            g = Graph(seed)
            # Each change of distribution starts a slice, and a long run needs several.
            parts = [
                weights(g, g.choice(1, 13, 700, 3000, 40000 if seed < 9 else 5))
                for _ in range(g.between(1, 4))
            ]
            parts.append(g.choice(np.zeros(g.between(0, 900)), g.random.integers(-255, 256, 300)))
            original = np.concatenate([parts[index] for index in g.random.permutation(len(parts))]).astype(
                int
            )
            with self.subTest(seed=seed):
                np.testing.assert_array_equal(
                    decode_weights(bytes(mlw_codec.encode(original.tolist()))), original
                )

    def test_noise_and_cut_streams_are_refused_or_decoded(self):
        g, refused = Graph(0), 0
        for _ in range(400):
            whole = bytes(mlw_codec.encode(weights(g, 300).astype(int).tolist()))
            try:
                decoded = decode_weights(g.choice(whole[: g.between(1, len(whole))], g.random.bytes(200)))
                self.assertLessEqual(np.abs(decoded).max(initial=0), 255)
            except BadWeights:
                refused += 1
        self.assertGreater(refused, 300)

    def test_decodes_once_and_notices_a_changed_byte(self):
        job = compile_graph(fully_connected, 0)
        job.copy().run()
        with mock.patch.object(weight_order, "decode_weights", wraps=decode_weights) as decode:
            again = job.copy()
            npu = again.run()
            np.testing.assert_array_equal(again.actual, job.expected)
            decode.assert_not_called()

            again.areas = job.copy().areas
            again.areas[CONSTANTS][-200] ^= 0xFF
            again.run(npu)
            decode.assert_called_once()
            self.assertTrue(npu.problem or not np.array_equal(again.actual, job.expected))
