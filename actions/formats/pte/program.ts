import type { Dtype } from "./dtypes.ts";

export interface Tensor {
  kind: "tensor";
  dtype: Dtype;
  /** For a dynamic tensor, the upper bound. */
  shape: number[];
  /** The dimensions from outermost to innermost in memory: [0, 2, 3, 1] is channels-last. */
  dimOrder: number[];
  bytes: number;
  dynamic: boolean;
  /** `planned`: in a planned buffer. `external`: in a .ptd file. `unplanned`: the caller gives the memory. */
  storage: "planned" | "constant" | "external" | "unplanned";
  /** A planned tensor that the program gives initial values: state. */
  initialized?: true;
  name?: string;
}

export type Value =
  | Tensor
  | { kind: "none" | "int" | "bool" | "double" | "string" }
  | { kind: "int-list" | "double-list" | "bool-list"; length: number }
  /** `items` index the method's values; -1 is an absent optional tensor. */
  | { kind: "tensor-list" | "optional-tensor-list"; length: number; items: number[] };

export interface KernelCall {
  kind: "kernel";
  /** With its overload: `aten::add.out`. */
  operator: string;
  /** In the schema's order, followed by the returned value. */
  args: Value[];
  /** Every tensor among `args`, those in lists included. */
  tensors: Tensor[];
}

export type Instruction =
  | KernelCall
  | { kind: "delegate"; delegate: number; args: Value[] }
  | { kind: "move" | "jump" | "free"; args: Value[] };

export interface EthosUSettings {
  /** Such as `ethos-u65-256`. */
  target?: string;
  systemConfig?: string;
  memoryMode?: string;
  /** The most that it may use. Absent when its flags set no limit. */
  fastMemoryBytes?: number;
}

export interface Delegate {
  /** Such as `EthosUBackend`. */
  id: string;
  data: Uint8Array;
  /** A value that is not text is given as `0x` and its bytes. */
  compileSpecs: Record<string, string>;
  /** What one call takes from the temporary allocator, where the backend's data says so. */
  scratchBytes?: number;
  ethosU?: EthosUSettings;
}

export interface Method {
  name: string;
  values: Value[];
  inputs: Value[];
  outputs: Value[];
  /** Sorted, each once. */
  operators: string[];
  delegates: Delegate[];
  /** The size of each memory-planned buffer, as `MethodMeta` counts them. */
  plannedBuffers: number[];
  chainCount: number;
  /** Of all chains, in order. */
  instructions: Instruction[];
}

export interface Program {
  methods: Method[];
  /** Weights held in the file, outside the delegates' data. */
  constantBytes: number;
  /** `buffer` is the old layout, which current runtimes load only when built for it. */
  constantLayout: "segment" | "buffer";
  /** Tensors whose data is in a separate .ptd file. */
  externalTensors: { name: string; bytes: number }[];
  /** Blobs that delegates look up by key. */
  namedData: { key: string; bytes: number }[];
  extendedHeader?: { programBytes: number; segmentOffset: number; segmentBytes?: number };
}

export function isTensor(value: Value): value is Tensor {
  return value.kind === "tensor";
}

export function kernelCalls({ methods }: Program): KernelCall[] {
  return methods.flatMap(({ instructions }) => instructions.filter((call) => call.kind === "kernel"));
}

/** The operators of all methods: sorted, each once. */
export function operatorsOf({ methods }: Program): string[] {
  return [...new Set(methods.flatMap(({ operators }) => operators))].sort();
}

export function delegatesOf({ methods }: Program): Delegate[] {
  return methods.flatMap(({ delegates }) => delegates);
}

/** The method that firmware runs unless told otherwise: `forward`, or else the first. */
export function mainMethod({ methods }: Program): Method {
  const method = methods.find(({ name }) => name === "forward") ?? methods[0];
  if (!method) throw new Error("The reader accepts no program without a method.");
  return method;
}

/** Such as `float32[1,3,32,32] channels-last`. */
export function describeValue(value: Value): string {
  if (!isTensor(value)) return value.kind;
  const order = value.dimOrder.join(",");
  const contiguous = value.dimOrder.every((dimension, index) => dimension === index);
  const layout = contiguous ? "" : order === "0,2,3,1" ? " channels-last" : ` dim order ${order}`;
  return `${value.dtype}[${value.shape.join(",")}]${layout}${value.dynamic ? " at most" : ""}`;
}
