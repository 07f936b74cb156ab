import { describeInterface, matchModels } from "../firmware/model-api-interface.ts";
import { type CheckResult, error, passed } from "./result.ts";
import type { Subject } from "./subject.ts";

const ID = "model-mismatch";

/** An app is compiled for its models' inputs and outputs, so a replacement must have the same. */
export function checkInterfaces({ runner, models }: Subject): CheckResult[] {
  return matchModels(runner ?? {}, models).map(({ place, model }) => {
    const offered = describeInterface(model.program);
    if (offered === place.interface) return passed(ID);
    return error(
      ID,
      `${model.name} is ${offered}, and the firmware's code calls ${place.name} as ${place.interface}.`,
      "Build the firmware again with this model, or export one with the same inputs and outputs.",
    );
  });
}
