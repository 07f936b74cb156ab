export * from "../../model/npz.ts";
