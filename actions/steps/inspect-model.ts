import { UserError } from "../formats/errors.ts";
import { inspectModels } from "../model/inspect.ts";
import { loadModel } from "../model/load.ts";
import { boardSettings } from "../settings/common.ts";
import { modelSettings } from "../settings/model.ts";
import { defineStep } from "./step.ts";

export default defineStep({
  description: "Show a model's methods, tensors, operators, delegates and memory needs.",
  inputs: { ...modelSettings, ...boardSettings },
  outputs: {},
  run({ model }) {
    if (model.length === 0)
      throw new UserError('No model was named. Set "model" to a .pte or a model_pte.h.');
    return inspectModels(model.map((file) => loadModel(file)));
  },
});
