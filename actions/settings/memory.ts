import { settings } from "./input.ts";

export const memorySettings = settings({});
