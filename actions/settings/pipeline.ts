import { secret, settings, toggle } from "./input.ts";

export const pipelineSettings = settings({
  requireOutputs: toggle("Fail unless the firmware ran and every model's outputs were compared.", false),
  checkoutToken: secret(
    "The token that checked out private submodules, to fetch them for the base too.",
    "ET_CM33_CHECKOUT_TOKEN",
  ),
});
