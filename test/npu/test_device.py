"""What the driver sees, above all when a job goes wrong."""

import collections
import os
import unittest
import warnings

import numpy as np
from et_cm33_emulator.ethos_u import EthosU65, Unsupported
from et_cm33_emulator.ethos_u.commands import OPCODES, read_commands
from job import CMD, CONSTANTS, RESET, STATUS, STREAM, SUCCESS, compile_graph
from networks import FAMILIES, convolution, tables

BUS_ERROR, BAD_COMMAND, BAD_WEIGHTS, INTERRUPT = 1 << 2, 1 << 4, 1 << 7, 1 << 1


def edited(family, command, parameter=None, payload=None):
    """The family's first job, with the first such command changed."""
    job = compile_graph(family, 0).copy()
    words = job.areas[STREAM].view("<u4")
    end = next(end for name, _, end in read_commands(words.tobytes()) if name == command) // 4
    if payload is None:
        words[end - 1] = words[end - 1] & 0xFFFF | parameter << 16
    else:
        words[end - 1] = payload
    return job


class Device(unittest.TestCase):
    def test_identity_reset_and_interrupt(self):
        job = compile_graph(convolution, 0).copy()
        npu = EthosU65(job)
        self.assertEqual((npu.read(0x00), npu.read(0x28)), (0x10066001, 0x10003008))
        npu.write(RESET, 3)
        self.assertEqual((npu.read(0x24), npu.read(STATUS), npu.interrupt), (3, 0, False))
        job.run(npu)
        self.assertEqual((npu.read(0x18), npu.interrupt), (len(job.areas[STREAM]), True))
        npu.write(CMD, 2)
        self.assertEqual((npu.read(STATUS), npu.interrupt), (SUCCESS & ~INTERRUPT, False))

    def test_errors_show_in_the_status(self):
        for job, status, problem in [
            (edited(convolution, "OFM_BASE0", payload=1 << 24), BUS_ERROR, "are not memory"),
            (edited(convolution, "IFM_REGION", 5), BUS_ERROR, "region 5 no address"),
            (edited(tables, "DMA0_DST", payload=48 * 1024), BUS_ERROR, "internal RAM"),
            (edited(convolution, "OP_CONV", payload=0x3FF), BAD_COMMAND, "is no command"),
            (edited(convolution, "OP_STOP", payload=0x12), BAD_COMMAND, "without a STOP"),
            (edited(convolution, "IFM_UPSCALE", 3), BAD_COMMAND, "Upscale has no mode 3"),
            (edited(convolution, "WEIGHT_LENGTH", payload=16), BAD_WEIGHTS, "ends within a slice"),
            (edited(convolution, "OFM_DEPTH_M1", 200), BAD_WEIGHTS, "too few weights"),
        ]:
            with self.subTest(problem):
                npu = job.run()
                self.assertEqual(npu.read(STATUS), status | INTERRUPT)
                self.assertRegex(npu.problem, problem)

    def test_tiles_side_by_side_hold_one_feature_map(self):
        job = compile_graph(convolution, 0).copy()
        stream, codes, found = job.areas[STREAM].tobytes(), {name: code for code, name in OPCODES.items()}, {}
        for name, value, end in read_commands(stream):
            found[name] = value
            if name == "OP_CONV":
                at = end - 4
                break
        outputs = []
        for shift in (1, 0):
            words = [codes["IFM_WIDTH0_M1"], codes["IFM_HEIGHT1_M1"] | found["IFM_HEIGHT0_M1"] << 16]
            words += [codes["IFM_BASE1"], found["IFM_BASE0"] + shift * found["IFM_STRIDE_X"]]
            split = job.copy()
            inserted = stream[:at] + np.array(words, "<u4").tobytes() + stream[at:]
            split.areas[STREAM] = np.frombuffer(inserted, np.uint8)
            self.assertEqual(split.run().read(STATUS), SUCCESS)
            outputs.append(split.actual.tolist() == job.expected.flatten().tolist())
        self.assertEqual(outputs, [True, False])

    def test_only_a_reset_clears_an_error(self):
        job = edited(convolution, "OP_CONV", payload=0x3FF)
        npu = job.run()
        job.areas = compile_graph(convolution, 0).copy().areas
        self.assertEqual(job.run(npu).read(STATUS), BAD_COMMAND | INTERRUPT)
        npu.write(RESET, 0)
        self.assertEqual(job.run(npu).read(STATUS), SUCCESS)

    def test_refuses_by_name_what_no_test_covers(self):
        for job, feature in [
            (edited(convolution, "ACTIVATION", 3), "the built-in tanh"),
            (edited(convolution, "PARALLEL_MODE", 1), "two cores"),
            (edited(convolution, "OFM_PRECISION", 0x4001), "truncation"),
            (edited(tables, "DMA0_DST_REGION", 0x201), "two-dimensional DMA"),
        ]:
            with self.subTest(feature), self.assertRaisesRegex(Unsupported, feature):
                job.run()
        with self.assertRaisesRegex(Unsupported, "performance counters"):
            EthosU65(job).write(0x180, 1)

    def test_damage_gives_an_error_or_other_values_and_never_a_crash(self):
        warnings.simplefilter("error")
        random, outcomes = np.random.default_rng(0), collections.Counter()
        for trial in range(int(os.environ.get("NPU_DAMAGE", 3000))):
            job = compile_graph(FAMILIES[trial % len(FAMILIES)], int(random.integers(2))).copy()
            words, constants = job.areas[STREAM].view("<u4"), job.areas[CONSTANTS]
            for _ in range(random.integers(1, 4)):
                at, kind = random.integers(len(words)), random.integers(5)
                if kind == 0 and len(constants):
                    constants[random.integers(len(constants))] ^= np.uint8(random.integers(1, 256))
                elif kind == 1:
                    words[at] = random.choice(list(OPCODES)) | random.choice([0, 1, 7, 0xFFFF]) << 16
                elif kind == 2:
                    words[at] = words[at] & 0xFFFF | random.integers(1 << 16) << 16
                else:
                    words[at] ^= np.uint32(1 << random.integers(32))
            with self.subTest(trial=trial):
                try:
                    status = job.run().read(STATUS) & (BUS_ERROR | BAD_COMMAND | BAD_WEIGHTS)
                    outcomes[status or ("same" if np.array_equal(job.actual, job.expected) else "other")] += 1
                except Unsupported:
                    outcomes["refused"] += 1
        self.assertEqual(set(outcomes), {BUS_ERROR, BAD_COMMAND, BAD_WEIGHTS, "same", "other", "refused"})
