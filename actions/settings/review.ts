import { settings } from "./input.ts";

export const reviewSettings = settings({});
