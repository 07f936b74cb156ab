import { settings, toggle } from "./input.ts";

export const pipelineSettings = settings({
  requireOutputs: toggle("Fail unless the firmware ran and every model's outputs were compared.", false),
});
