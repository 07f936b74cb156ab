import { UserError } from "../errors.ts";
import { Flatbuffer, itemAt, MalformedError, type Table } from "./flatbuffer.ts";
import { hasProgramIdentifier, identifyForeignFile } from "./identify.ts";
import { readMethod } from "./method.ts";
import { isTensor, type Program } from "./program.ts";

const PROGRAM = { plans: 1, constantBuffer: 2, inlineData: 3, segments: 4, constantSegment: 5, namedData: 7 };

function readExtendedHeader(buffer: Flatbuffer): Program["extendedHeader"] {
  if (buffer.text(buffer.slice(8, 4)) !== "eh00") return undefined;
  const length = buffer.read("u32", 12);
  if (length < 24) throw new MalformedError("its extended header is too short");
  const header = {
    programBytes: buffer.read("i64", 16),
    segmentOffset: buffer.read("i64", 24),
    ...(length >= 32 && { segmentBytes: buffer.read("i64", 32) }),
  };
  buffer.slice(header.segmentOffset, header.segmentBytes ?? 0);
  buffer.slice(0, header.programBytes);
  return header;
}

function readConstants(
  root: Table,
  segments: Uint8Array[],
): Pick<Program, "constantBytes" | "constantLayout"> & { constantRoom: number[] } {
  const placement = root.table(PROGRAM.constantSegment);
  const offsets = placement?.numbers(1, "i64") ?? [];
  if (placement && offsets.length > 0) {
    // Entry 0 is reserved, so a program without constants needs no segment.
    const { length } = offsets.length > 1 ? itemAt(segments, placement.number(0, "u32"), "segment") : [];
    return {
      constantLayout: "segment",
      constantBytes: length,
      constantRoom: offsets.map((at) => length - at),
    };
  }
  const constantRoom = root.tables(PROGRAM.constantBuffer).map((buffer) => buffer.bytes(0).length);
  const constantBytes = constantRoom.reduce((sum, bytes) => sum + bytes, 0);
  return { constantLayout: "buffer", constantBytes, constantRoom };
}

function readTables(buffer: Flatbuffer): Program {
  const extendedHeader = readExtendedHeader(buffer);
  const root = buffer.root();
  const segments = root.tables(PROGRAM.segments).map((segment) => {
    const size = segment.number(1, "i64");
    if (size === 0) return new Uint8Array();
    if (!extendedHeader) throw new MalformedError("it has segments but no header that locates them");
    return buffer.slice(extendedHeader.segmentOffset + segment.number(0, "i64"), size);
  });
  const { constantRoom, ...constants } = readConstants(root, segments);
  const inlineData = root.tables(PROGRAM.inlineData).map((blob) => blob.bytes(0));
  const methods = root
    .tables(PROGRAM.plans)
    .map((plan) => readMethod(plan, { inlineData, segments, constantRoom }));
  if (methods.length === 0) throw new MalformedError("it has no method");
  const external = methods
    .flatMap(({ values }) => values.filter(isTensor))
    .filter(({ storage }) => storage === "external");
  return {
    methods,
    ...constants,
    externalTensors: [...new Map(external.map(({ name = "", bytes }) => [name, { name, bytes }])).values()],
    namedData: root.tables(PROGRAM.namedData).map((entry) => ({
      key: entry.text(0),
      bytes: itemAt(segments, entry.number(1, "u32"), "segment").length,
    })),
    extendedHeader,
  };
}

/** Reads an ExecuTorch program. `name` stands for the file in error messages. */
export function readProgram(bytes: Uint8Array, name: string): Program {
  if (!hasProgramIdentifier(bytes)) {
    const kind =
      identifyForeignFile(bytes) ??
      (bytes.length < 8
        ? "truncated: it ends before its identifier. Export or download it again."
        : 'not an ExecuTorch program: bytes 4 to 7 are not "ET12". Name a .pte or a model_pte.h.');
    throw new UserError(`The model ${name} is ${kind}`);
  }
  try {
    return readTables(new Flatbuffer(bytes));
  } catch (error) {
    if (!(error instanceof MalformedError)) throw error;
    throw new UserError(
      `The model ${name} is ${error.pastEnd ? "truncated or corrupt" : "corrupt"}: ${error.message}. Export or download it again, and check that Git treats it as binary.`,
    );
  }
}
