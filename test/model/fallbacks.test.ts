import { expect, test } from "vitest";
import { FOR_PRECISION, sortInstructions } from "../../actions/model/fallbacks.ts";

test("an activation after a layer in float is there for that layer's precision", () => {
  const reason = "Node was not marked as quantized in the Arm backend.";
  const { fallbacks } = sortInstructions(
    [
      { operator: "aten::convolution.out", layer: "conv", reason },
      { operator: "aten::relu.out", layer: "first", reason },
      { operator: "EthosUBackend" },
      { operator: "aten::relu.out", layer: "second", reason },
    ] as any,
    { backend: "ethos-u", target: "ethos-u65-256" } as any,
    [{ layer: "conv", precision: "float" }] as any,
  );
  expect(fallbacks!.map((each) => each.reason)).toEqual([FOR_PRECISION, FOR_PRECISION, reason]);
});
