import { settings } from "./input.ts";

export const executorchSettings = settings({});
