// What our firmware says about itself: JSON in an ELF section that is never loaded.
import * as z from "zod";
import { UserError } from "./errors.ts";
import { roundUp } from "./units.ts";

export const DESCRIPTOR_SECTION = ".et_cm33_descriptor";
export const DESCRIPTOR_VERSION = 1;

const word = z.int().min(0).max(0xffffffff);
/** Memory at a fixed address, outside the image. */
const area = z.object({ address: word, size: word });
/** With no address, the linker places it, and it is part of the image. */
const pool = area.partial({ address: true });

const layoutSchema = z.object({
  stack: z.object({ size: word }),
  /** Absent from firmware that runs no model, as are the pools. */
  model: z
    .discriminatedUnion("kind", [
      area.extend({ kind: z.literal("memory") }),
      /** Its bytes are at the symbol `et_cm33_model`. For an app, the size of all and the first's digest. */
      z.object({ kind: z.literal("embedded"), size: word, sha256: z.string() }),
    ])
    .optional(),
  /** ExecuTorch's structures, and small planned buffers. */
  method: pool.optional(),
  /** Takes a method's planned buffers when they need more than `above` bytes in all. */
  planned: pool.extend({ above: word }).optional(),
  /** Temporary memory of kernels and delegates, and so the NPU's scratch. */
  scratch: pool.optional(),
  mailbox: z
    .discriminatedUnion("kind", [
      area.extend({ kind: z.literal("memory") }),
      z.object({ kind: z.literal("serial"), size: word }),
    ])
    .optional(),
  /** What the host shares with an app, beside its messages. */
  frames: area.optional(),
  /** RPMsg's, in an app that sends messages to Linux. */
  rings: area.optional(),
  buffers: area.optional(),
});

/** A model that the user's code calls through its generated header. */
const apiModelSchema = z.object({
  /** As in the header's name. */
  name: z.string(),
  /** Of the model that the firmware was built with. */
  sha256: z.string(),
  /** Where the host puts it. Absent when it is embedded. */
  address: word.optional(),
  /** Its room at that address, or its length when it is embedded. */
  size: word,
  /** Its inputs and outputs in words. A model that replaces it must have the same. */
  interface: z.string(),
});

const descriptorSchema = z.object({
  descriptorVersion: z.literal(DESCRIPTOR_VERSION),
  /** 16 hexadecimal digits: a digest of the whole ELF. The firmware prints it. */
  buildId: z.string(),
  board: z.string(),
  /** "runner" runs a model. An "app", such as bring-up, is the user's code on the same port. */
  program: z.enum(["runner", "app", "project"]),
  /** Present when an app or a project uses the model API. All are loaded at once. */
  models: z.array(apiModelSchema).optional(),
  /** Such as "aten::add.out". With no `dtypes`, the kernel was built for all that it supports. */
  operators: z.array(z.object({ name: z.string(), dtypes: z.array(z.string()).optional() })),
  delegates: z.array(z.string()),
  /** Whether the runtime loads constants in the old layout. */
  constantBuffer: z.boolean().optional(),
  layout: layoutSchema,
  /** Where the port says. It serves an emulator that does not know the board's clock. */
  coreMegahertz: z.number().optional(),
  /** Present when the firmware starts the NPU. */
  npu: z
    .object({
      /** As in board.json: "ethos-u65" or "neutron". */
      name: z.string(),
      /** Such as "ethos-u65-256". */
      target: z.string().optional(),
      /** What the driver gets as fast memory. A Dedicated_Sram model needs some. */
      fastMemoryBytes: word.optional(),
      /** Its clock, where the port offers a choice. */
      megahertz: z.number().optional(),
      /** The version of the driver libraries that were linked. */
      driverVersion: z.string().optional(),
      /** The version that the ExecuTorch in this firmware asks for. */
      pinnedVersion: z.string().optional(),
    })
    .optional(),
  versions: z.object({
    etCm33: z.string(),
    mailbox: z.int(),
    console: z.int(),
    compiler: z.string(),
    executorch: z.string().optional(),
    executorchCommit: z.string().optional(),
    sdk: z.string().optional(),
  }),
});

export type Descriptor = z.output<typeof descriptorSchema>;
export type ApiModel = z.output<typeof apiModelSchema>;
export type Layout = Descriptor["layout"];

/** Reads the contents of DESCRIPTOR_SECTION. */
export function parseDescriptor(section: Uint8Array): Descriptor {
  let json: unknown;
  try {
    json = JSON.parse(new TextDecoder().decode(section));
  } catch {
    json = undefined;
  }
  const version = z.object({ descriptorVersion: z.int() }).safeParse(json).data?.descriptorVersion;
  if (version !== undefined && version > DESCRIPTOR_VERSION) {
    throw new UserError(
      `The firmware's descriptor has version ${version}, and this et-cm33 reads ${DESCRIPTOR_VERSION}. Upgrade et-cm33.`,
    );
  }
  const descriptor = descriptorSchema.safeParse(json).data;
  if (descriptor) return descriptor;
  throw new UserError(`The firmware's ${DESCRIPTOR_SECTION} section is damaged. Build the firmware again.`);
}

/** The parts of a layout that lie at fixed addresses: the memory that a board must reserve. */
export function fixedAreas(layout: Layout): { name: string; address: number; size: number }[] {
  return Object.entries(layout).flatMap(([name, part]) =>
    "address" in part && part.address !== undefined ? [{ name, address: part.address, size: part.size }] : [],
  );
}

/** What these planned buffers take from a pool: each is aligned to 16 bytes. */
export function plannedBytes(buffers: readonly number[]): number {
  return buffers.reduce((total, bytes) => total + roundUp(bytes, 16), 0);
}

/** The pool from which the runner takes planned buffers of this total size. */
export function poolForPlanned(layout: Layout, bytes: number): "method" | "planned" {
  return layout.planned && bytes > layout.planned.above ? "planned" : "method";
}

/** A user's project may have a descriptor for its models, and still has a console of its own. */
export function printsRecords(descriptor: Descriptor | undefined): boolean {
  return descriptor !== undefined && descriptor.program !== "project";
}
