import { DTYPES, dtypeOfCode } from "./dtypes.ts";
import { readEthosU } from "./ethos-u.ts";
import { type Flatbuffer, itemAt, MalformedError, type Table } from "./flatbuffer.ts";
import {
  type Delegate,
  type Instruction,
  isTensor,
  type Method,
  type Tensor,
  type Value,
} from "./program.ts";

// Field indices of ExecuTorch's program schema, identifier ET12.
const PLAN = { name: 0, values: 2, inputs: 3, outputs: 4, chains: 5, operators: 6, delegates: 7, buffers: 8 };
const TENSOR = { dtype: 0, sizes: 2, dimOrder: 3, dataIndex: 5, allocation: 6, dynamism: 8, extra: 9 };
const EXTRA = { name: 1, location: 2 };
const DELEGATE = { id: 0, data: 1, compileSpecs: 2 };
const CHAIN_INSTRUCTIONS = 2;
const VALUE_KINDS = [
  "none",
  "int",
  "bool",
  "double",
  "tensor",
  "string",
  "int-list",
  "double-list",
  "bool-list",
  "tensor-list",
  "optional-tensor-list",
] as const;
const INSTRUCTION_KINDS = ["kernel", "delegate", "move", "jump", "free"] as const;
const MOST_DIMENSIONS = 16;

/** What a method refers to outside itself. */
export interface ProgramData {
  inlineData: Uint8Array[];
  segments: Uint8Array[];
  /** The bytes available to each constant. */
  constantRoom: number[];
}

function readUnion<Kind>(holder: Table, kinds: readonly Kind[], what: string): [Kind, Table] {
  const kind = kinds[holder.number(0, "u8") - 1];
  const table = holder.table(1);
  if (kind === undefined || !table) throw new MalformedError(`${what} is of no known kind`);
  return [kind, table];
}

function checkedSize(bytes: number, what: string): number {
  if (!Number.isSafeInteger(bytes) || bytes < 0) throw new MalformedError(`${what} has an impossible size`);
  return bytes;
}

function readTensor(table: Table, data: ProgramData, plannedBuffers: number[]): Tensor {
  const code = table.number(TENSOR.dtype, "u8");
  const dtype = dtypeOfCode(code);
  if (!dtype) throw new MalformedError(`a tensor has the unknown scalar type ${code}`);
  const shape = table.numbers(TENSOR.sizes, "i32").map((size) => checkedSize(size, "a tensor"));
  const dimOrder = table.numbers(TENSOR.dimOrder, "u8");
  if (shape.length > MOST_DIMENSIONS) throw new MalformedError(`a tensor has ${shape.length} dimensions`);
  if (dimOrder.length !== shape.length || shape.some((_, index) => !dimOrder.includes(index)))
    throw new MalformedError("a tensor's dim order does not fit its shape");
  const bytes = checkedSize(
    shape.reduce((product, size) => product * size, DTYPES[dtype].bytes),
    "a tensor",
  );
  const dynamism = table.number(TENSOR.dynamism, "u8");
  const extra = table.table(TENSOR.extra);
  const allocation = table.table(TENSOR.allocation);
  const dataIndex = table.number(TENSOR.dataIndex, "u32");
  let storage: Tensor["storage"] = "unplanned";
  if (extra?.number(EXTRA.location, "u8") === 1) storage = "external";
  else if (allocation) {
    storage = "planned";
    const room = itemAt(plannedBuffers, allocation.number(0, "u32") - 1, "planned buffer");
    if (allocation.number(1, "u32") + bytes > room)
      throw new MalformedError("a tensor lies outside its planned buffer");
  } else if (dataIndex > 0) {
    storage = "constant";
    if (bytes > itemAt(data.constantRoom, dataIndex, "constant"))
      throw new MalformedError("a constant is larger than its data");
  }
  const name = extra?.text(EXTRA.name);
  return {
    kind: "tensor",
    dtype,
    shape,
    dimOrder,
    bytes,
    dynamic: dynamism !== 0,
    storage,
    ...(allocation && dataIndex > 0 && { initialized: true as const }),
    ...(name && { name }),
  };
}

function readValue(holder: Table, data: ProgramData, plannedBuffers: number[]): Value {
  const [kind, table] = readUnion(holder, VALUE_KINDS, "a value");
  switch (kind) {
    case "tensor":
      return readTensor(table, data, plannedBuffers);
    case "int-list":
    case "double-list":
      return { kind, length: table.numbers(0, "i64").length };
    case "bool-list":
      return { kind, length: table.bytes(0).length };
    case "tensor-list":
    case "optional-tensor-list": {
      const items = table.numbers(0, "i32");
      return { kind, length: items.length, items };
    }
    default:
      return { kind };
  }
}

function readName(table: Table, field: number, what: string): string {
  const name = table.text(field);
  if (name === "" || name.length > 256 || /[\p{Cc}\ufffd]/u.test(name))
    throw new MalformedError(`${what} has no readable name`);
  return name;
}

/** Operator names go on into generated sources and build files, so only identifiers pass. */
function readOperator(table: Table): string {
  const overload = table.text(1);
  const operator = readName(table, 0, "an operator") + (overload && `.${overload}`);
  if (!/^[\w:.]{1,256}$/.test(operator)) throw new MalformedError("an operator's name is not an identifier");
  return operator;
}

function specValue(bytes: Uint8Array, buffer: Flatbuffer): string {
  const shown = bytes.subarray(0, 16 * 1024);
  const text = buffer.text(shown);
  return /[^\P{Cc}\s]|\ufffd/u.test(text) ? `0x${Buffer.from(shown).toString("hex")}` : text;
}

function readDelegate(table: Table, { inlineData, segments }: ProgramData): Delegate {
  const reference = table.table(DELEGATE.data);
  if (!reference) throw new MalformedError("a delegate has no data");
  const delegate: Delegate = {
    id: readName(table, DELEGATE.id, "a delegate"),
    data: itemAt(reference.number(0, "u8") === 0 ? inlineData : segments, reference.number(1, "u32"), "blob"),
    compileSpecs: Object.fromEntries(
      table
        .tables(DELEGATE.compileSpecs)
        .map((spec) => [spec.text(0), specValue(spec.bytes(1), spec.buffer)]),
    ),
  };
  const isEthosU = delegate.id === "EthosUBackend" || delegate.id === "ArmBackend";
  return isEthosU ? { ...delegate, ...readEthosU(delegate, table.buffer) } : delegate;
}

function readInstruction(
  holder: Table,
  { values, operators, delegates }: Pick<Method, "values" | "operators" | "delegates">,
): Instruction {
  const [kind, table] = readUnion(holder, INSTRUCTION_KINDS, "an instruction");
  if (kind !== "kernel" && kind !== "delegate") return { kind, args: [] };
  const index = table.number(0, "i32");
  const args = table.numbers(1, "i32").map((value) => itemAt(values, value, "value"));
  if (kind === "delegate") {
    itemAt(delegates, index, "delegate");
    return { kind, delegate: index, args };
  }
  const tensors = args.flatMap((value) => {
    if (!("items" in value)) return value;
    table.buffer.spend(value.length);
    return value.items.filter((item) => item !== -1).map((item) => itemAt(values, item, "value"));
  });
  return { kind, operator: itemAt(operators, index, "operator"), args, tensors: tensors.filter(isTensor) };
}

export function readMethod(plan: Table, data: ProgramData): Method {
  // The first entry is reserved, and is no buffer.
  const plannedBuffers = plan
    .numbers(PLAN.buffers, "i64")
    .slice(1)
    .map((bytes) => checkedSize(bytes, "a planned buffer"));
  const values = plan.tables(PLAN.values).map((value) => readValue(value, data, plannedBuffers));
  const operators = plan.tables(PLAN.operators).map(readOperator);
  const delegates = plan.tables(PLAN.delegates).map((delegate) => readDelegate(delegate, data));
  const chains = plan.tables(PLAN.chains);
  const valuesIn = (field: number): Value[] =>
    plan.numbers(field, "i32").map((index) => itemAt(values, index, "value"));
  return {
    name: readName(plan, PLAN.name, "a method"),
    values,
    inputs: valuesIn(PLAN.inputs),
    outputs: valuesIn(PLAN.outputs),
    operators: [...new Set(operators)].sort(),
    delegates,
    plannedBuffers,
    chainCount: chains.length,
    instructions: chains
      .flatMap((chain) => chain.tables(CHAIN_INSTRUCTIONS))
      .map((instruction) => readInstruction(instruction, { values, operators, delegates })),
  };
}
