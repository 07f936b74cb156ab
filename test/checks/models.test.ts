import fs from "node:fs";
import { describe, expect, test } from "vitest";
import type { Descriptor } from "../../actions/formats/descriptor.ts";
import { ethosUDelegate, neutronDelegate, type ProgramSpec } from "../support/pte.ts";
import { checkElf, type Firmware, LAYOUT, link, model, verdictOf } from "./link.ts";

type Case = [name: string, firmware: Firmware, model: string, verdict: RegExp];
const PASSED = /^passed$/;

function cases(id: string, all: Case[]) {
  describe(id, () => {
    test.each(all)("%s", (_, firmware, file, verdict) =>
      expect(verdictOf(id, firmware, file)).toMatch(verdict),
    );
  });
}

const runner = (descriptor: Partial<Descriptor> = {}): Firmware => ({ descriptor });
const layout = (parts: Partial<Descriptor["layout"]>) => runner({ layout: { ...LAYOUT, ...parts } });
const ethosU = (options?: Parameters<typeof ethosUDelegate>[0]) =>
  model({ delegates: [ethosUDelegate(options)] });
const add = model({ operators: ["aten::add.out"] });
const u65 = ethosU();

cases("operator-missing", [
  ["our runner has it", runner({ operators: [{ name: "aten::add.out", dtypes: ["float32"] }] }), add, PASSED],
  [
    "our runner lacks it",
    runner({ operators: [{ name: "aten::mul.out" }] }),
    add,
    /^error: net needs aten::add\.out/,
  ],
  [
    "for another dtype",
    runner({ operators: [{ name: "aten::add.out", dtypes: ["int8"] }] }),
    add,
    /^error: .*with float32.* only for int8/,
  ],
  [
    "listed, but not linked",
    { ...runner({ operators: [{ name: "aten::add.out" }] }), names: [] },
    add,
    /^error/,
  ],
  ["other firmware holds the name", { names: ["aten::add.out"] }, add, /^not checked/],
  ["other firmware holds a longer name", { names: ["aten::add.out_of_place"] }, add, /^error/],
  [
    "the name is only in what is not loaded",
    { code: '__asm(".section .comment; .asciz \\"aten::add.out\\"; .text");' },
    add,
    /^error/,
  ],
]);

cases("delegate-missing", [
  ["our runner has it", runner({ delegates: ["EthosUBackend"] }), u65, PASSED],
  ["our runner lacks it", runner(), u65, /^error: net needs the delegate EthosUBackend/],
  ["other firmware holds the name", { names: ["EthosUBackend"] }, u65, /^not checked/],
  ["only the embedded model holds the name", { embed: { file: u65 } }, u65, /^error/],
  [
    "only another embedded model does",
    { embed: { file: ethosU({ scratchBytes: 64 }) }, flags: ["-s"] },
    u65,
    /^error/,
  ],
]);

const dedicated = ethosU({ memoryMode: "Dedicated_Sram_384KB" });
const neutron = (converter?: string) =>
  model(
    { delegates: [neutronDelegate()] },
    converter ? { versions: { "eiq-neutron-sdk": converter } } : undefined,
  );
cases("npu-mismatch", [
  ["the board's NPU", {}, u65, PASSED],
  ["the board's Neutron", { board: "rt700" }, neutron(), PASSED],
  [
    "a U55",
    {},
    ethosU({ target: "ethos-u55-128" }),
    /^error: .*ethos-u55-128, and NXP i.MX 93 has ethos-u65-256/,
  ],
  ["a larger U65", {}, ethosU({ target: "ethos-u65-512" }), /^error: .*ethos-u65-512/],
  ["another maker's NPU", { board: "rt700" }, u65, /^error: .*has neutron/],
  ["no NPU", { board: "qemu" }, u65, /^error: .*has no NPU/],
  [
    "Sram_Only",
    {},
    ethosU({ memoryMode: "Sram_Only" }),
    /^error: .*Sram_Only, and the board uses Shared_Sram/,
  ],
  ["another system", {}, ethosU({ systemConfig: "Ethos_U65_Mid_End" }), /^warning: .*Ethos_U65_Mid_End/],
  [
    "Dedicated_Sram without fast memory",
    runner({ npu: { name: "ethos-u65" } }),
    dedicated,
    /^error: .*no fast memory/,
  ],
  ["the same with some", runner({ npu: { name: "ethos-u65", fastMemoryBytes: 393216 } }), dedicated, PASSED],
  ...["Dedicated_Sram_512KB", "Dedicated_Sram"].map((memoryMode): any => [
    `${memoryMode}, with less`,
    runner({ npu: { name: "ethos-u65", fastMemoryBytes: 393216 } }),
    ethosU({ memoryMode }),
    /^error: .*may use more than the firmware's 393,216 B/,
  ]),
  [
    "the same with the delegate's default",
    { code: "__attribute__((weak)) unsigned ethosu_fast_scratch_size;" },
    dedicated,
    /^error/,
  ],
  [
    "the same with a size of its own",
    { code: "unsigned ethosu_fast_scratch_size = 393216;" },
    dedicated,
    PASSED,
  ],
]);

const driver: Firmware = { board: "rt700", names: ["3.1.1+0X447b3538"] };
cases("neutron-version-mismatch", [
  ["one version", driver, neutron("3.1.1"), PASSED],
  ["another converter", driver, neutron("3.1.3"), /^error: net was converted by Neutron 3\.1\.3, .* 3\.1\.1/],
  [
    "another pin",
    { ...driver, ...runner({ npu: { name: "neutron", pinnedVersion: "3.1.3" } }) },
    neutron("3.1.1"),
    /^error: ExecuTorch 1\.4\.1 needs Neutron 3\.1\.3/,
  ],
  ["an unknown converter", driver, neutron(), /^not checked: No net\.json/],
  ["an unknown driver", { board: "rt700" }, neutron("3.1.1"), /^not checked/],
]);

const exportedBy = (executorch: string) => model({}, { versions: { executorch } });
cases("exporter-mismatch", [
  ["one release", runner(), exportedBy("1.4.0"), PASSED],
  ["another release", runner(), exportedBy("1.2.0"), /^warning: .*1\.2\.0.* runs 1\.4\.1/],
  ["no sidecar", runner(), add, /^not checked/],
  ["other firmware", {}, exportedBy("1.4.1"), /^not checked/],
]);

const planned = (bytes: number) => model({ plannedBuffers: [bytes] });
const twoMethods: ProgramSpec = { methods: [{}, { name: "large", plannedBuffers: [0x200000] }] };
cases("pool-too-small", [
  ["planned buffers fill their pool", runner(), planned(0x100000), PASSED],
  [
    "one byte more",
    runner(),
    planned(0x100001),
    /^error: .*1,048,592 B of planned buffers.*planned pool has 1,048,576 B/,
  ],
  ["in another method", runner(), model(twoMethods), /^error: net's method large/],
  [
    "with only the method pool",
    layout({ planned: undefined }),
    planned(0x8000),
    /^error: .*method pool has 24,576 B/,
  ],
  ["no room beside them", layout({ planned: undefined }), planned(0x6000), /^warning: .*may need up to/],
  ["scratch fills its pool", runner(), ethosU({ scratchBytes: 0x200000 }), PASSED],
  [
    "one byte more scratch",
    runner(),
    ethosU({ scratchBytes: 0x200001 }),
    /^error: .*2,097,153 B of NPU scratch/,
  ],
  [
    "a model larger than its area",
    layout({ model: { ...LAYOUT.model, size: 64 } }),
    add,
    /^error: .*model area has 64 B/,
  ],
  ["a small mailbox", layout({ mailbox: { kind: "serial", size: 64 } }), add, /^warning: .*mailbox has 64 B/],
  ["other firmware", {}, planned(0x8000), /^not checked/],
  [
    "an example's method pool",
    { code: "char method_allocation_pool[0x6000];" },
    planned(0x8000),
    /^warning: .*24,576 B/,
  ],
  [
    "an example's temporary pool",
    { code: "char temp_allocator_pool[32];" },
    u65,
    /^error: .*48 B of NPU scratch/,
  ],
]);

test("the cure for a small pool gives a fixed area's new size, as building again would not grow it", () => {
  const cure = (firmware: Firmware, file: string) =>
    checkElf(link(firmware), "imx93", [file]).findings.find(({ id }) => id === "pool-too-small")?.cure;
  expect(cure(runner(), planned(0x100001))).toContain('"layout: { planned: 0xA8200000+2MiB }"');
  expect(cure(layout({ model: { ...LAYOUT.model, size: 64 } }), add)).toContain("{ model: 0xC0000000+1MiB }");
  expect(cure(layout({ planned: undefined }), planned(0x8000))).toContain("again with this model");
});

const inDdr = (skew: number): Firmware => ({
  embed: { file: u65, section: ".model", skew },
  edits: [["/* last */", ".model 0xC0000000 : AT(0xC0000000) { *(.model) }"]],
});
const inOcram = (address: number) =>
  runner({
    npu: { name: "ethos-u65", fastMemoryBytes: 393216 },
    layout: { ...LAYOUT, planned: { ...LAYOUT.planned, address, size: 64 } },
  });

cases("layout-overlap", [
  ["the default layout", runner(), u65, PASSED],
  [
    "scratch inside the model's area",
    layout({ scratch: { address: 0xc0100000, size: 0x4000 } }),
    u65,
    /^error: The area for model .* overlaps scratch/,
  ],
  [
    "an area over the image",
    layout({ planned: { ...LAYOUT.planned, address: 0x20003000, size: 64 } }),
    add,
    /^error: .*overlaps the segment with \.data/,
  ],
  ["an area in OCRAM", inOcram(0x30480000), u65, PASSED],
  ["the same as the NPU's fast memory", inOcram(0x30480000), dedicated, /^error: .*fast memory .* planned/],
  ["an area above the fast memory", inOcram(0x204e0000), dedicated, PASSED],
  [
    "an area in no memory",
    layout({ planned: { ...LAYOUT.planned, address: 0x70000000 } }),
    add,
    /^error: .*is in none of/,
  ],
  [
    "scratch in DTCM",
    { ...layout({ scratch: { size: 256 } }), code: "char et_cm33_scratch_pool[256];" },
    u65,
    /^error: The NPU cannot reach scratch/,
  ],
  [
    "the same for the CPU",
    { ...layout({ scratch: { size: 256 } }), code: "char et_cm33_scratch_pool[256];" },
    add,
    PASSED,
  ],
  ["a model in ITCM", { embed: { file: u65 } }, u65, /^error: The NPU cannot reach the embedded model/],
  ["a model in DDR", inDdr(0), u65, /^not checked/],
  ["a misaligned model", inDdr(4), u65, /^error: .*multiple of 16, and it is at 0xC0000004/],
]);

const weights = model({ constants: [400] });
const flipped = model({ constants: [400] });
fs.writeFileSync(flipped, fs.readFileSync(flipped).fill(0, fs.statSync(flipped).size - 1));
const embedding = layout({ model: { kind: "embedded", size: 1, sha256: "" } });
cases("model-mismatch", [
  ["the given model", { embed: { file: weights } }, weights, PASSED],
  ["the same, stripped", { embed: { file: weights }, flags: ["-s"] }, weights, PASSED],
  ["the same in our runner", { ...embedding, embed: { file: weights } }, weights, PASSED],
  [
    "its last byte differs",
    { embed: { file: flipped } },
    weights,
    new RegExp(`^error: .*from byte ${fs.statSync(weights).size - 1} on`),
  ],
  [
    "another model, stripped",
    { embed: { file: add }, flags: ["-s"] },
    weights,
    /^error: The firmware embeds a model, but not net: .* B, not /,
  ],
  [
    "none, where firmware embeds one",
    { board: "rt700" },
    weights,
    /^error: The bytes of net are not in the ELF/,
  ],
  ["none, where it need not", {}, weights, /^not checked/],
  ["our runner loads it from memory", runner(), weights, /^$/],
]);

const external = model({ external: { "linear.weight": {} } });
cases("external-weights", [
  ["weights inside", runner(), weights, PASSED],
  ["weights outside", runner(), external, /^error: .*linear\.weight/],
  ["other firmware", {}, external, /^not checked/],
]);

const oldLayout = model({ constants: [400], header: "none" });
const withoutOldLayout = { names: ["PTE file relies on the constant_buffer path, which is disabled"] };
cases("constant-layout", [
  ["the current layout", withoutOldLayout, weights, PASSED],
  ["the old one, left out of the runtime", withoutOldLayout, oldLayout, /^error: net keeps its constants/],
  ["the old one, built in", { names: ["!!DEPRECATED!! This branch is deprecated from"] }, oldLayout, PASSED],
  ["the old one, with no log texts", {}, oldLayout, /^not checked/],
  ["the old one, in our runner", runner({ constantBuffer: true }), oldLayout, PASSED],
  ["the old one, left out of our runner", runner({ constantBuffer: false }), oldLayout, /^error/],
]);
