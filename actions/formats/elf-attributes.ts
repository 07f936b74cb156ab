/** What the compiler recorded in .ARM.attributes about the code's target. */
export interface ArmAttributes {
  /** Tag_CPU_name, such as "8-M.MAIN" or "Cortex-M33". */
  cpuName: string | undefined;
  /** Tag_CPU_arch, named as readelf does: a Cortex-M33 is "v8-M.mainline". */
  architecture: string;
  /** Tag_CPU_arch_profile: "M", "A" or "R". */
  profile: string | undefined;
  /** Which floating-point instructions the code may hold. */
  floatingPoint: "none" | "single" | "double";
  /** Whether floats are passed in FPU registers: -mfloat-abi=hard. */
  hardFloatCalls: boolean;
  dsp: boolean;
  /** Helium instructions, which a Cortex-M33 lacks. */
  mve: boolean;
}

const ARCHITECTURES =
  "pre-v4 v4 v4T v5T v5TE v5TEJ v6 v6KZ v6T2 v6K v7 v6-M v6S-M v7E-M v8 v8-R v8-M.baseline v8-M.mainline v8.1-A v8.2-A v8.3-A v8.1-M.mainline v9".split(
    " ",
  );
const TAG = {
  file: 1,
  cpuRawName: 4,
  cpuName: 5,
  architecture: 6,
  profile: 7,
  fpArchitecture: 10,
  hardFpUse: 27,
  vfpArguments: 28,
  compatibility: 32,
  dsp: 46,
  mve: 48,
};

/** The records of `bytes`, each of which has its own length at `lengthAt`. */
function* records(bytes: Buffer, lengthAt: number): Generator<Buffer> {
  for (let at = 0; at + lengthAt + 4 <= bytes.length;) {
    const length = bytes.readUInt32LE(at + lengthAt);
    if (length < lengthAt + 4 || at + length > bytes.length) return;
    yield bytes.subarray(at, (at += length));
  }
}

function readTags(bytes: Buffer): Map<number, number | string> {
  let at = 0;
  const readNumber = (): number => {
    let value = 0;
    for (let scale = 1, byte = 0x80; byte & 0x80; scale *= 128) {
      byte = bytes[at++] ?? 0;
      value += (byte & 0x7f) * scale;
    }
    return value;
  };
  const readText = (): string => {
    const start = at;
    while (bytes[at++]);
    return bytes.toString("latin1", start, at - 1);
  };
  const tags = new Map<number, number | string>();
  while (at < bytes.length && tags.size < 256) {
    const tag = readNumber();
    if (tag === TAG.compatibility) readNumber();
    const isText =
      [TAG.cpuRawName, TAG.cpuName, TAG.compatibility].includes(tag) || (tag > 32 && tag % 2 === 1);
    tags.set(tag, isText ? readText() : readNumber());
  }
  return tags;
}

function fileTags(section: Buffer): Map<number, number | string> | undefined {
  for (const vendor of records(section.subarray(1), 0)) {
    if (vendor.toString("latin1", 4, 10) !== "aeabi\0") continue;
    for (const scope of records(vendor.subarray(10), 1)) {
      if (scope[0] === TAG.file) return readTags(scope.subarray(5));
    }
  }
  return undefined;
}

export function parseArmAttributes(section: Buffer): ArmAttributes | undefined {
  const tags = section[0] === 0x41 ? fileTags(section) : undefined;
  if (!tags) return undefined;
  const value = (tag: number): number => Number(tags.get(tag) ?? 0);
  return {
    cpuName: tags.get(TAG.cpuName)?.toString(),
    architecture: ARCHITECTURES[value(TAG.architecture)] ?? `unknown (${value(TAG.architecture)})`,
    profile: value(TAG.profile) ? String.fromCharCode(value(TAG.profile)) : undefined,
    floatingPoint:
      value(TAG.fpArchitecture) === 0 ? "none" : value(TAG.hardFpUse) === 1 ? "single" : "double",
    hardFloatCalls: value(TAG.vfpArguments) === 1,
    dsp: value(TAG.dsp) !== 0,
    mve: value(TAG.mve) !== 0,
  };
}
