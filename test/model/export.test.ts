import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test, vi } from "vitest";
import { listFiles } from "../../actions/host/files.ts";
import { loadModel } from "../../actions/model/load.ts";
import { createRunner } from "../support/act.ts";
import { cliJson, type CliOptions, startCli } from "../support/cli.ts";
import { fixture, scratch, writeTree } from "../support/files.ts";
import { checkoutPinning, neutronWheel, serveIndex } from "../support/wheel.ts";

const python = process.env.TEST_EXPORT_PYTHON!;
const exportModel = (args: string[], options: CliOptions) =>
  cliJson(["export-model", "--exporter-python", python, "--git-mirror", scratch(), ...args], options);
const floats = (data: Buffer) => [...new Float32Array(Uint8Array.from(data).buffer)];

test("imx93: Vela compiles a script's model, which is cached by what the script read", async () => {
  const project = {
    "et-cm33.yml": "version: 1\nboard: imx93\nscript: my modèls/add.py\n",
    "my modèls/offset.txt": "1",
    "my modèls/net.py": [
      "import torch",
      "class Net(torch.nn.Module):",
      "    def forward(self, a, b): return a + b, torch.atan2(a, b)",
    ].join("\n"),
    "my modèls/add.py": [
      "import torch, net",
      "model = net.Net()",
      "example_inputs = (torch.ones(1, 1, 1, 1) * int(open('offset.txt').read()),) * 2",
      "calibration_inputs = [example_inputs, *((a, 1 - a) for a in torch.rand(8, 1, 1, 1, 1) / 2)]",
    ].join("\n"),
  };
  const temporary = path.join(scratch({ "a space/.keep": "" }), "a space");
  const first = await exportModel([], { cwd: scratch(project), env: { TMPDIR: temporary } });
  expect(first.code, first.stderr).toBe(0);
  expect(first.json.methods[0].delegates).toMatchObject([
    {
      id: "EthosUBackend",
      ethosU: { target: "ethos-u65-256", systemConfig: "Ethos_U65_High_End", memoryMode: "Shared_Sram" },
    },
  ]);
  expect(first.json.methods[0].delegates[0].scratchBytes).toBeGreaterThan(0);
  expect(first.json.versions).toMatchObject({
    executorch: expect.stringMatching(/^1.4.1/),
    "ethos-u-vela": "5.1.0",
  });
  expect(first.json.floatError).toMatchObject({ samples: 10, limitPercent: 10, raised: [] });
  expect(first.stderr).toMatch(/stay on the CPU.*aten::atan2.out/);
  const [sum] = loadModel(first.json.path).reference!.outputs;
  expect(floats(sum.data)[0]).toBeCloseTo(2, 1);
  expect(sum.absoluteTolerance).toBeLessThan(0.05);

  const cwd = scratch(project);
  const again = await exportModel(["--ref", "v1.3.1"], { cwd });
  expect(again.json).toMatchObject({ origin: "tool-cache", sha256: first.json.sha256 });
  expect(again.stderr).toMatch(/stay on the CPU[^]*exporter is ExecuTorch 1.4.1, but the runtime is 1.3.1/);

  writeTree(cwd, { "my modèls/offset.txt": "one" });
  const broken = await exportModel([], { cwd });
  expect([broken.code, broken.stderr]).toEqual([
    2,
    expect.stringMatching(/loading the model[^]*add.py", line 3[^]*ValueError/),
  ]);
  expect(loadModel(again.json.path).sha256).toBe(first.json.sha256);
});

test("cortex-m: a CNN becomes int8 CMSIS-NN calls, here with int8 ends", async () => {
  const cwd = scratch({
    "cnn.py": [
      "import torch",
      "class Net(torch.nn.Module):",
      "    def __init__(self):",
      "        super().__init__()",
      "        self.conv, self.linear = torch.nn.Conv2d(2, 4, 3), torch.nn.Linear(16, 3)",
      "    def forward(self, x): return self.linear(self.conv(x).relu().view(1, -1))",
      "model = Net()",
      "example_inputs = torch.stack([torch.full((4, 4), -1.0), torch.full((4, 4), 1.0)])[None]",
      "calibration_inputs = torch.cat([example_inputs, torch.rand(3, 2, 4, 4)])",
    ].join("\n"),
  });
  const { code, stderr, json } = await exportModel(
    ["--board", "qemu", "--script", "cnn.py", "--backend", "cortex-m", "--quantized-io"],
    { cwd },
  );
  expect(code, stderr).toBe(0);
  expect(json.warnings).toEqual([]);
  expect(json.cpuOperators.filter((name: string) => /quantize|packed/.test(name))).toEqual([
    "et_cm33::packed_conv2d.out",
    "et_cm33::packed_linear.out",
  ]);
  const { inputs, outputs } = loadModel(json.path).reference!;
  expect(inputs[0]).toMatchObject({ dtype: "int8", dimOrder: [0, 2, 3, 1] });
  // Channels-last interleaves the channel of -1 with the channel of 1.
  expect([...new Int8Array(inputs[0].data)].slice(0, 4).map(Math.sign)).toEqual([-1, 1, -1, 1]);
  expect(outputs[0]).toMatchObject({ dtype: "int8", shape: [1, 3], relativeTolerance: 0 });
  expect(outputs[0].absoluteTolerance).toBeGreaterThanOrEqual(1);
  expect(outputs[0].absoluteTolerance).toBeLessThan(8);
});

test("a model past its limit fails, and a test set that does not fit is named first", async () => {
  const cwd = scratch({
    "quiet.py": [
      "import numpy, torch",
      "model = torch.nn.Linear(8, 8, bias=False)",
      "calibration_inputs = torch.randn(16, 8) * torch.tensor([[0.01]] * 12 + [[1]] * 4)",
      "numpy.savez('named.npz', inputs=calibration_inputs, y=numpy.arange(16) % 8)",
    ].join("\n"),
    "et-cm33.yml": "version: 1\nboard: qemu\nscript: quiet.py\nbackend: cortex-m\nprecision: int8\n",
  });
  const failed = await exportModel(["--budget", "error=20%"], { cwd });
  expect([failed.code, failed.stderr]).toEqual([1, expect.stringMatching(/The limit is 20%[^]*quiet.py:2/)]);
  const misnamed = await exportModel(["--test-set", "named.npz"], { cwd });
  expect([misnamed.code, misnamed.json.error]).toEqual([2, expect.stringMatching(/named.npz has "y"/)]);
  expect(fs.existsSync(path.join(cwd, "build"))).toBe(false);
});

test("the exporter ends with a caller that is killed", async () => {
  const cwd = scratch({
    "slow.py": "import os, time\nopen('pid', 'w').write(str(os.getpid()))\ntime.sleep(600)",
  });
  const { child } = startCli(
    ["export-model", "--board=qemu", "--script=slow.py", "--exporter-python", python, "--git-mirror", cwd],
    { cwd },
  );
  const pid = () => fs.readFileSync(path.join(cwd, "pid"), "utf8");
  await vi.waitFor(() => expect(pid()).toMatch(/^\d+$/), { timeout: 300_000, interval: 200 });
  child.kill("SIGKILL");
  // Where nothing reaps orphans, one stays listed, with no command line.
  const commandLine = `/proc/${pid()}/cmdline`;
  const isRunning = () => fs.existsSync(commandLine) && fs.readFileSync(commandLine).length > 0;
  await vi.waitFor(() => expect(isRunning()).toBe(false), { timeout: 60_000, interval: 100 });
});

test("portable: a .pt2 is exported, with its example as the reference", async () => {
  const cwd = scratch();
  const save = `
import torch
class Net(torch.nn.Module):
    def forward(self, x): return {"twice": x + x, "largest": x.argmax()}
torch.export.save(torch.export.export(Net(), (torch.tensor([1.0, 3.0, 2.0]),)), "net.pt2")`;
  execFileSync(python, ["-c", save], { cwd });
  const { code, stderr, json } = await exportModel(["--board", "qemu", "--script", "net.pt2"], { cwd });
  expect(code, stderr).toBe(0);
  expect(json.cpuOperators).toEqual(["aten::add.out", "aten::argmax.out"]);
  const { inputs, outputs } = loadModel(json.header).reference!;
  expect([inputs[0], outputs[0]].map(({ data }) => floats(data).slice(0, 3))).toEqual([
    [1, 3, 2],
    [2, 6, 4],
  ]);
  expect([outputs[1].data.readBigInt64LE(), outputs[1].absoluteTolerance]).toEqual([1n, 0]);

  // Killed while Python runs, it delivers nothing, and the next run gives the same bytes.
  const [cache, args] = [scratch(), ["--board", "qemu", "--script", "net.pt2", "--output-dir", "again"]];
  const killed = startCli(["export-model", "--exporter-python", python, "--git-mirror", scratch(), ...args], {
    cwd,
    cache,
  });
  await vi.waitFor(() => expect(killed.seen.stderr).toContain("Exporting"), { timeout: 60_000 });
  killed.kill();
  expect([(await killed.done).code, fs.existsSync(path.join(cwd, "again"))]).toEqual([null, false]);
  expect((await exportModel(args, { cwd, cache })).json).toMatchObject({ origin: "built" });
  const contents = (folder: string) =>
    listFiles(folder).map((file) => [file, fs.readFileSync(path.join(folder, file), "hex")]);
  expect(contents(path.join(cwd, "again/models"))).toEqual(contents(path.dirname(json.path)));
});

test("rt700: ExecuTorch's NXP backend lowers CifarNet with the guide's options, given a stand-in converter", async () => {
  const index = await serveIndex([neutronWheel("3.1.3")]);
  const source = checkoutPinning("1.4.1", "3.1.3", {
    "examples/nxp/experimental/cifar_net/cifar_net.py": fs.readFileSync(fixture("model/cifar_net.py")),
    "examples/nxp/experimental/cifar_net/cifar_net.pth": "",
  });
  const repository = scratch({
    ".github/workflows/ci.yml": `
on: push
jobs:
  export:
    runs-on: ubuntu-24.04
    steps:
      - uses: org/et-cm33/export-model@v1
        id: export
        with:
          board: rt700
          script: executorch:cifarnet
          source: ${source}
          exporter-python: ${python}
          neutron-index: ${index.url}
          git-mirror: ${scratch()}
      - run: |
          grep -q '3[.]1[.]3' "$NEUTRON_LIB_DIR/libNeutronDriver.a"
          test -f "$NEUTRON_LIB_DIR/libNeutronFirmware.a"
          grep -q ET12 "\${{ steps.export.outputs.model }}"
          grep -q model_pte "\${{ steps.export.outputs.header }}"
`,
  });
  const [cache, cwd] = [scratch(), scratch()];
  const job = await createRunner().run({ repository, ports: [index.port], env: { ET_CM33_CACHE: cache } });
  expect([job.code, job.outputs["cache-hit"]], job.log).toEqual([0, "false"]);
  expect(job.summary).toContain("NeutronBackend");

  // The CLI finds what the action exported.
  const { code, stderr, json } = await exportModel(
    ["--board", "rt700", "--script", "executorch:cifarnet", "--source", source, "--neutron-index", index.url],
    { cwd, cache },
  );
  expect([code, json.origin], stderr).toEqual([0, "tool-cache"]);
  expect(json.versions["eiq-neutron-sdk"]).toBe("3.1.3");
  expect(json.methods[0]).toMatchObject({
    name: "forward",
    inputs: [{ dtype: "int8", shape: [1, 3, 4, 4], dimOrder: [0, 2, 3, 1] }],
    outputs: [{ dtype: "int8", shape: [1, 10] }],
    operators: [],
    delegates: [{ id: "NeutronBackend", compileSpecs: { target: "imxrt700" } }],
  });
  expect(fs.readFileSync(json.header, "utf8")).toContain('section(".modeldata"), aligned(16)');
  expect(listFiles(path.join(cwd, "build/rt700/models"))).toEqual([
    "cifarnet.json",
    "cifarnet.pte",
    "cifarnet.reference/input-0.bin",
    "cifarnet.reference/output-0.bin",
    "model_pte.h",
  ]);
});

test.each<[string[], RegExp]>([
  [[], /nothing to export/],
  [["--script", "gone.py"], /gone.py does not exist/],
  [["--script", "w.pth"], /checkpoint holds only weights/],
  [["--script", "lfs.pt2"], /Git LFS pointer/],
  [["--script", "m.py", "--calibration", "lfs.pt2"], /calibration data lfs.pt2 is a Git LFS pointer/],
  [["--script", "m.py", "--backend", "neutron"], /imx93 has no neutron NPU.*ethos-u, cortex-m, portable/],
  [["--script", "m.py", "--vela-flags=--memory-mode Sram_Only"], /Set "ethos-u-memory-mode" instead/],
  [["--script", "m.py", "--precision", "head=flaot"], /Did you mean "float"/],
  [["--script", "m.py", "--exporter-version", "1.2"], /is 1.2.0, but .* has executorch 1.4.1/],
  [["--script", "m.py", "--exporter-packages=--index-url x"], /not a package/],
])("%j is refused before anything is exported", async (args, cause) => {
  const cwd = scratch({ "m.py": "import torch", "lfs.pt2": "version https://git-lfs.github.com/spec/v1\n" });
  const { code, json } = await exportModel(["--board", "imx93", ...args], { cwd });
  expect([code, json.error]).toEqual([2, expect.stringMatching(cause)]);
  expect(fs.existsSync(path.join(cwd, "build"))).toBe(false);
});
