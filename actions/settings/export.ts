import { settings } from "./input.ts";

export const exportSettings = settings({});
