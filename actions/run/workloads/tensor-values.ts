export * from "../../model/tensor-values.ts";
