import { files, settings } from "./input.ts";

export const modelSettings = settings({
  model: files("The model, as a `.pte` or a `model_pte.h`. With several, one firmware serves them all."),
});
