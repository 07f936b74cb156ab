import { expect, test } from "vitest";
import type { TensorSpec } from "../support/pte.ts";
import { checkElf, link, model } from "./link.ts";

const elf = link();
const plain = (...shape: number[]): TensorSpec => ({ shape });
const last = (...shape: number[]): TensorSpec => ({ shape, dimOrder: [0, 2, 3, 1] });

function findingsOf(operator: string, tensors: TensorSpec[], firmware = elf) {
  const file = model({ operators: [operator], inputs: tensors.slice(0, -1), outputs: tensors.slice(-1) });
  return checkElf(firmware, "imx93", [file]).findings.filter(({ id }) => id === "dim-order");
}

const image = last(2, 3, 4, 6);
test.each<[string, TensorSpec[], "refuses" | "ignores" | undefined]>([
  ["aten::cat.out", [image, image, last(2, 6, 4, 6)], "ignores"],
  ["aten::cat.out", [image, image, last(4, 3, 4, 6)], undefined],
  ["aten::cat.out", [last(1, 3, 1, 1), last(1, 3, 1, 1), last(1, 6, 1, 1)], undefined],
  ["aten::cat.out", [plain(2, 3, 4, 6), plain(2, 3, 4, 6), plain(2, 6, 4, 6)], undefined],
  ["aten::constant_pad_nd.out", [image, last(2, 3, 5, 9)], "ignores"],
  ["aten::_native_batch_norm_legit_no_training.out", [image, plain(3), image], "refuses"],
  ["aten::relu.out", [image, image], undefined],
  ["aten::relu.out", Array(2).fill({ shape: [1, 1, 4, 6], dimOrder: [0, 2, 1, 3] }), "refuses"],
  ["aten::add.out", [image, plain(), image], "refuses"],
  ["aten::convolution.out", [image, plain(4, 3, 3, 3), last(2, 4, 2, 4)], undefined],
  ["aten::var.out", [image, plain(2, 3, 1, 6)], "refuses"],
  ["aten::var.correction_out", [image, plain(2, 3, 1, 6)], undefined],
  ["aten::unsqueeze_copy.out", [image, plain(1, 2, 3, 4, 6)], "ignores"],
  ["cortex_m::quantized_conv2d.out", [plain(2, 3, 4, 6), plain(4, 3, 3, 3), last(2, 4, 2, 4)], "refuses"],
  ["cortex_m::quantized_conv2d.out", [plain(2, 1, 4, 6), plain(4, 3, 3, 1), last(2, 4, 2, 4)], undefined],
  ["cortex_m::quantized_conv2d.out", [image, plain(4, 3, 3, 3), plain(2, 4, 2, 4)], "ignores"],
  ["cortex_m::quantized_add.out", [image, plain(2, 3, 4, 6), image], "ignores"],
  ["cortex_m::quantized_mul.out", [image, plain(1, 3, 1, 1), image], undefined],
  ["cortex_m::quantized_mul.out", [plain(2, 3, 4, 6), plain(1, 3, 1, 1), plain(2, 3, 4, 6)], "ignores"],
  ["cortex_m::quantized_activation.out", [last(1, 4, 8, 8), plain(256), last(1, 4, 8, 8)], undefined],
  ["cortex_m::quantize_per_tensor.out", [image, plain(2, 3, 4, 6)], "ignores"],
  ["dim_order_ops::_clone_dim_order.out", [image, plain(2, 3, 4, 6)], undefined],
])("%s, case %#", (operator, tensors, fault) => {
  expect(findingsOf(operator, tensors)).toMatchObject(
    fault
      ? [{ severity: "error", message: expect.stringContaining(`The kernel ${fault} their dim orders`) }]
      : [],
  );
});

test("is only a warning for a newer ExecuTorch than the one whose kernels were read", () => {
  const versions = { etCm33: "1.0.0", mailbox: 1, console: 1, compiler: "gcc", executorch: "1.6.0" };
  expect(findingsOf("aten::flip.out", [image, image], link({ descriptor: { versions } }))).toMatchObject([
    { severity: "warning" },
  ]);
});
