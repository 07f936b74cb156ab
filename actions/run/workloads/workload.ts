import type { Reply } from "../../formats/mailbox.ts";
import { mainMethod, type Method } from "../../formats/pte/program.ts";
import type { Model } from "../../model/load.ts";
import type { Outcome } from "../../report/run/outcome.ts";

/** What a run needs of a model. One that is read from the ELF has only the first two. */
export type RunModel = Pick<Model, "bytes" | "program" | "reference" | "sidecar" | "testSet">;

/** A series of inferences, and the judge of their outputs. It serves one attempt. */
export interface Workload {
  /** An index into the model's methods. */
  method: number;
  /** The size of each tensor. With no inputs, the firmware fills them with ones. */
  inputBytes: number[];
  outputBytes: number[];
  count: number;
  /** A step goes on from the state that the last one left, so all share a start. A sample begins afresh. */
  unit: "step" | "sample";
  /** The inputs of the next inference. */
  next(): Promise<Buffer[]> | Buffer[];
  /** Takes the outputs of each inference in turn. */
  take(outputs: Reply["outputs"]): Promise<void> | void;
  outcome(): Outcome;
}

export function methodOf({ program, reference }: RunModel): Method {
  return program.methods.find(({ name }) => name === reference?.method) ?? mainMethod(program);
}
