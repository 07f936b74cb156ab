import { expect, test } from "vitest";
import { select } from "../../actions/executorch/selection.ts";
import type { Dtype } from "../../actions/formats/pte/dtypes.ts";
import { readProgram } from "../../actions/formats/pte/read.ts";
import type { ExecutorchSettings } from "../../actions/settings/executorch.ts";
import { buildPte } from "../support/pte.ts";

const SETTINGS = { operators: [], customOperators: [], delegates: [] } as unknown as ExecutorchSettings;

test.each<[string, Dtype[], Dtype[]]>([
  ["aten::add.out", ["int32"], ["float32", "int32"]],
  ["aten::add.out", ["bool"], ["bool", "float32", "int64"]],
  ["aten::add.out", ["int8", "uint8"], ["float32", "int16", "int8", "uint8"]],
  ["aten::fmod.Scalar_out", ["int64"], ["float32", "float64", "int64"]],
  ["aten::pow.Tensor_Scalar_out", ["int32"], ["float32", "float64", "int32"]],
  ["aten::pow.Tensor_Scalar_out", ["float32"], ["float32"]],
])("%s on %j keeps the dtypes that it computes in", (name, dtypes, kept) => {
  const program = readProgram(buildPte({ operators: [{ name, dtypes }] }));
  expect(select(SETTINGS, [{ path: "model.pte", program }]).operators).toEqual([{ name, dtypes: kept }]);
});
