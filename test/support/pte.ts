import { createHash } from "node:crypto";
import path from "node:path";
import { Builder } from "flatbuffers";
import { DTYPES, type Dtype } from "../../actions/formats/pte/dtypes.ts";
import { writeTree } from "./files.ts";

/** Synthetic .pte files: valid programs whose calls need not make sense to any kernel. */
export interface TensorSpec {
  /** Default: float32. */
  dtype?: Dtype;
  /** Default: [1]. */
  shape?: number[];
  dimOrder?: number[];
}

export interface DelegateSpec {
  id: string;
  data?: Uint8Array;
  compileSpecs?: Record<string, string | Uint8Array>;
}

export interface MethodSpec {
  /** Default: forward. */
  name?: string;
  /** Default: two float32[1] in, one out. */
  inputs?: TensorSpec[];
  outputs?: TensorSpec[];
  /** One call each. A bare name takes the inputs and outputs; `dtypes` gives it a list of its own tensors. */
  operators?: (string | { name: string; dtypes: Dtype[] })[];
  delegates?: DelegateSpec[];
  /** Default: one that just holds the tensors. Tensors that the first cannot hold are left unplanned. */
  plannedBuffers?: number[];
  /** Constants of these sizes in bytes. */
  constants?: number[];
  /** Constants that live in a .ptd file, by name. */
  external?: Record<string, TensorSpec>;
}

export interface ProgramSpec extends MethodSpec {
  /** Several methods, in place of the one that the other fields describe. */
  methods?: MethodSpec[];
  /** `none` is the old layout, with everything inline. 24 and 32 are the extended header's lengths. */
  header?: "none" | 24 | 32;
}

type Field = undefined | ["u8" | "i32" | "i64" | "offset", number];

const padded = (length: number) => Math.ceil(length / 16) * 16;
const pad = (data: Uint8Array) => Buffer.concat([data], padded(data.length));

class Writer extends Builder {
  table(fields: Record<number, Field>) {
    this.startObject(10);
    for (const [index, field] of Object.entries(fields)) {
      if (field?.[0] === "u8") this.addFieldInt8(+index, field[1], 0);
      if (field?.[0] === "i32") this.addFieldInt32(+index, field[1], 0);
      if (field?.[0] === "i64") this.addFieldInt64(+index, BigInt(field[1]), 0n);
      if (field?.[0] === "offset") this.addFieldOffset(+index, field[1], 0);
    }
    return this.endObject();
  }

  child(fields: Record<number, Field>): Field {
    return ["offset", this.table(fields)];
  }

  list(type: NonNullable<Field>[0], items: ArrayLike<number>, alignment?: number): Field {
    const width = { u8: 1, i32: 4, i64: 8, offset: 4 }[type];
    this.startVector(width, items.length, alignment ?? width);
    for (let index = items.length - 1; index >= 0; index--) {
      if (type === "u8") this.addInt8(items[index]);
      if (type === "i32") this.addInt32(items[index]);
      if (type === "i64") this.addInt64(BigInt(items[index]));
      if (type === "offset") this.addOffset(items[index]);
    }
    return ["offset", this.endVector()];
  }

  text(value: string): Field {
    return ["offset", this.createString(value)];
  }

  union(kind: number, fields: Record<number, Field>) {
    return this.table({ 0: ["u8", kind], 1: this.child(fields) });
  }
}

function writeMethod(
  out: Writer,
  spec: MethodSpec,
  constants: Buffer[],
  addBlob: (data: Uint8Array) => Field,
) {
  const values: number[] = [];
  let planned = 0;
  const tensor = (
    { dtype = "float32", shape = [1], dimOrder }: TensorSpec,
    placement?: Record<number, Field>,
  ) => {
    const end = planned + shape.reduce((product, size) => product * size, DTYPES[dtype].bytes as number);
    if (!placement && end <= (spec.plannedBuffers ? (spec.plannedBuffers[0] ?? -1) : Infinity)) {
      placement = { 6: out.child({ 0: ["i32", 1], 1: ["i32", planned] }) };
      planned = padded(end);
    }
    const order = out.list("u8", dimOrder ?? [...shape.keys()]);
    const fields = { 0: ["u8", DTYPES[dtype].code] as Field, 2: out.list("i32", shape), 3: order };
    return values.push(out.union(5, { ...fields, ...placement })) - 1;
  };
  const inputs = (spec.inputs ?? [{}, {}]).map((input) => tensor(input));
  const outputs = (spec.outputs ?? [{}]).map((output) => tensor(output));
  for (const size of spec.constants ?? [])
    tensor({ dtype: "uint8", shape: [size] }, { 5: ["i32", constants.push(Buffer.alloc(size, 0x5a)) - 1] });
  for (const [name, external] of Object.entries(spec.external ?? {}))
    tensor(external, { 9: out.child({ 1: out.text(name), 2: ["u8", 1] }) });

  const call = (kind: number, index: number, args = [...inputs, ...outputs]) =>
    out.union(kind, { 0: ["i32", index], 1: out.list("i32", args) });
  const calls = (spec.operators ?? []).map((operator) =>
    typeof operator === "string" ? { name: operator, dtypes: undefined } : operator,
  );
  const names = [...new Set(calls.map(({ name }) => name))];
  const instructions = [
    ...calls.map(({ name, dtypes }) =>
      call(
        1,
        names.indexOf(name),
        dtypes?.map((dtype) => tensor({ dtype })),
      ),
    ),
    ...(spec.delegates ?? []).map((_, index) => call(2, index)),
  ];
  const operators = names.map((operator) => {
    const [name, overload = ""] = operator.split(".");
    return out.table({ 0: out.text(name), 1: out.text(overload) });
  });
  const delegates = (spec.delegates ?? []).map(
    ({ id, data = Buffer.from("synthetic"), compileSpecs = {} }) => {
      const specs = Object.entries(compileSpecs).map(([key, value]) =>
        out.table({ 0: out.text(key), 1: out.list("u8", Buffer.from(value)) }),
      );
      return out.table({ 0: out.text(id), 1: addBlob(data), 2: out.list("offset", specs) });
    },
  );
  const ends = { inputs: out.list("i32", inputs), outputs: out.list("i32", outputs) };
  const chain = out.table({ 0: ends.inputs, 1: ends.outputs, 2: out.list("offset", instructions) });
  return out.table({
    0: out.text(spec.name ?? "forward"),
    2: out.list("offset", values),
    3: ends.inputs,
    4: ends.outputs,
    5: out.list("offset", [chain]),
    6: out.list("offset", operators),
    7: out.list("offset", delegates),
    8: out.list("i64", [0, ...(spec.plannedBuffers ?? [planned])]),
  });
}

function layOut(blobs: Uint8Array[]) {
  const offsets = blobs.map((_, index) => Buffer.concat(blobs.slice(0, index).map(pad)).length);
  return { offsets, bytes: Buffer.concat([...blobs.slice(0, -1).map(pad), ...blobs.slice(-1)]) };
}

export function buildPte({ header = 32, methods, ...method }: ProgramSpec = {}): Buffer {
  const out = new Writer();
  const inline = header === "none";
  const constants = [Buffer.alloc(0)];
  const blobs: Uint8Array[] = [];
  const addBlob = (data: Uint8Array) =>
    out.child({ 0: ["u8", inline ? 0 : 1], 1: ["i32", blobs.push(data) - 1] });
  const plans = out.list(
    "offset",
    (methods ?? [method]).map((spec) => writeMethod(out, spec, constants, addBlob)),
  );
  if (inline) {
    const buffers = (all: Uint8Array[]) =>
      out.list(
        "offset",
        all.map((data) => out.table({ 0: out.list("u8", data, 16) })),
      );
    out.finish(out.table({ 1: plans, 2: buffers(constants), 3: buffers(blobs) }), "ET12");
    return Buffer.from(out.asUint8Array());
  }

  const weights = layOut(constants);
  const segments = [...blobs, weights.bytes];
  const { offsets, bytes } = layOut(segments);
  const table = segments.map(({ length }, index) =>
    out.table({ 0: ["i64", offsets[index]], 1: ["i64", length] }),
  );
  const placement = out.child({ 0: ["i32", blobs.length], 1: out.list("i64", weights.offsets) });
  out.finish(out.table({ 1: plans, 4: out.list("offset", table), 5: placement }), "ET12");
  const flat = out.asUint8Array();
  const program = Buffer.concat([flat.subarray(0, 8), Buffer.alloc(32), flat.subarray(8)]);
  program.writeUInt32LE(program.readUInt32LE(0) + 32, 0);
  program.write("eh00", 8);
  program.writeUInt32LE(header, 12);
  program.writeBigUInt64LE(BigInt(program.length), 16);
  program.writeBigUInt64LE(BigInt(padded(program.length)), 24);
  if (header === 32) program.writeBigUInt64LE(BigInt(bytes.length), 32);
  return Buffer.concat([pad(program), bytes]);
}

/** A synthetic Ethos-U delegate: a real stream's blocks, with no commands in them. */
export function ethosUDelegate({
  target = "ethos-u65-256",
  systemConfig = "Ethos_U65_High_End",
  memoryMode = "Shared_Sram",
  scratchBytes = 48,
} = {}): DelegateSpec {
  const blocks = {
    vela_bin_stream: Buffer.alloc(0),
    cmd_data: Buffer.from("COP1"),
    weight_data: Buffer.alloc(0),
    scratch_size: Buffer.from(Uint32Array.of(scratchBytes).buffer),
    inputs: Buffer.alloc(4),
    outputs: Buffer.alloc(4),
    vela_end_stream: Buffer.alloc(0),
  };
  const data = Object.entries(blocks).flatMap(([name, content]) => {
    const head = Buffer.alloc(32);
    head.write(name);
    head.writeUInt32LE(content.length, 16);
    return [head, pad(content)];
  });
  const flags = `--accelerator-config=${target} --system-config=${systemConfig} --memory-mode=${memoryMode}`;
  return { id: "EthosUBackend", data: Buffer.concat(data), compileSpecs: { compile_flags: flags, target } };
}

export const QUANTIZE_OPERATORS = [
  "quantized_decomposed::quantize_per_tensor.out",
  "quantized_decomposed::dequantize_per_tensor.out",
];

export interface SidecarSpec {
  versions?: Record<string, string>;
  /** Reference data, such as `[Float32Array.of(1)]`. */
  inputs?: ArrayBufferView[];
  outputs?: ArrayBufferView[];
  absoluteTolerance?: number;
  relativeTolerance?: number;
}

/** Writes a .pte and, when `sidecar` is given, its .json and reference data. Returns `file`. */
export function writeModel(file: string, program: ProgramSpec | Uint8Array = {}, sidecar?: SidecarSpec) {
  const bytes = program instanceof Uint8Array ? program : buildPte(program);
  const { dir, name, base } = path.parse(file);
  writeTree(dir, { [base]: bytes });
  if (!sidecar) return file;
  const { versions, inputs = [], outputs, ...tolerance } = sidecar;
  const write = (role: string, tensors: ArrayBufferView[]) =>
    tensors.map(({ buffer, byteOffset, byteLength }, index) => {
      const relative = `${name}.reference/${role}-${index}.bin`;
      writeTree(dir, { [relative]: new Uint8Array(buffer, byteOffset, byteLength) });
      return { file: relative };
    });
  const reference = outputs && {
    inputs: write("input", inputs),
    outputs: write("output", outputs).map((entry) => ({ ...entry, ...tolerance })),
  };
  const sha256 = createHash("sha256").update(bytes).digest("hex");
  writeTree(dir, { [`${name}.json`]: JSON.stringify({ schemaVersion: 1, sha256, versions, reference }) });
  return file;
}

/** A synthetic Neutron delegate: the real payload header for one input and one output, but no microcode. */
export function neutronDelegate(target = "imxrt700"): DelegateSpec {
  const header = pad(Uint8Array.of(1, 1, 1, 0, 0, 0, 0, 1));
  return {
    id: "NeutronBackend",
    data: Buffer.concat([header, pad(Buffer.from("SYNTHETIC: not Neutron microcode. No NPU can run this."))]),
    compileSpecs: { output_format: "tflite", target },
  };
}
