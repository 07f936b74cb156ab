import fs from "node:fs";
import path from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { findBoard } from "../../actions/boards/boards.ts";
import { provideExecutorchSource } from "../../actions/executorch/source.ts";
import { finishUploads, setRemoteCache } from "../../actions/host/cache/remote.ts";
import { setLogSink } from "../../actions/host/log.ts";
import { chooseExporter, type ExportSettings } from "../../actions/model/environment.ts";
import { provideNeutron } from "../../actions/model/neutron.ts";
import { installedPackages } from "../../actions/model/packages.ts";
import { DEFAULT_EXECUTORCH_REF } from "../../actions/settings/executorch.ts";
import { repoRoot, scratch } from "../support/files.ts";
import { buildWheel, checkoutPinning, neutronLibraries, neutronWheel, serveIndex } from "../support/wheel.ts";

const warnings: string[] = [];
const uploaded: string[] = [];
const nowhere = scratch();
const settingsWith = (given: Partial<ExportSettings>) =>
  ({
    board: findBoard("rt700"),
    cache: true,
    fresh: false,
    exporterPackages: [],
    ...{ gitMirror: nowhere, neutronIndex: nowhere, torchIndex: nowhere, pipIndex: nowhere },
    ...given,
  }) as ExportSettings;

beforeAll(() => {
  vi.stubEnv("ET_CM33_CACHE", scratch());
  setLogSink({ line() {}, annotate: (_, message) => void warnings.push(message) });
  setRemoteCache({ restore: async () => false, save: async (_, key) => void uploaded.push(key) });
});
afterAll(() => vi.unstubAllEnvs());

describe("the Neutron libraries", () => {
  const source = checkoutPinning("1.3.1", "3.1.1");

  test("come from the pinned package, once, and stay out of the Actions cache", async () => {
    const index = await serveIndex([neutronWheel("3.1.1"), neutronWheel("3.1.3")]);
    const settings = settingsWith({ source, neutronIndex: index.url });
    const neutron = (await provideNeutron(settings))!;
    index.close();
    expect(neutron).toMatchObject({ version: "3.1.1", pin: "3.1.1", origin: "package" });
    expect(neutron.folder).toMatch(/eiq_neutron_sdk\/target\/imxrt700\/rt700\/cm33$/);
    expect(await provideNeutron(settings)).toEqual(neutron);
    await finishUploads();
    expect([uploaded, warnings]).toEqual([[], []]);

    // A Python that has the package is the one installation, and must have the pinned version.
    const exporterPython = path.join(neutron.folder.replace(/lib\/python.*/, ""), "bin/python");
    expect(await provideNeutron(settingsWith({ source, exporterPython }))).toEqual(neutron);
    await expect(
      provideNeutron(settingsWith({ source: checkoutPinning("1.4.1", "3.1.3"), exporterPython })),
    ).rejects.toThrow(/has eiq-neutron-sdk 3.1.1, but this ExecuTorch needs 3.1.3/);
  });

  test("are not replaced by another version when the index lacks the pinned one", async () => {
    const { file, bytes } = neutronWheel("3.1.3");
    const settings = settingsWith({ source, neutronIndex: scratch({ [file]: bytes }) });
    await expect(provideNeutron(settings)).rejects.toThrow(
      /Cannot install eiq-neutron-sdk 3.1.1.*"neutron-index"/,
    );
  });

  test("may be a folder, whose other version is reported", async () => {
    const folder = scratch(neutronLibraries("3.0.0"));
    const neutron = await provideNeutron(settingsWith({ source, neutronLibraries: folder }));
    expect(neutron).toMatchObject({ folder, version: "3.0.0", pin: "3.1.1", origin: "folder" });
    expect(warnings.pop()).toMatch(/version 3.0.0, but ExecuTorch 1.3.1 pins 3.1.1/);
  });

  test.each<[Partial<ExportSettings>, RegExp]>([
    [{ neutronLibraries: nowhere }, /libNeutronDriver.a does not exist/],
    [
      { neutronLibraries: scratch({ "libNeutronDriver.a": "version https://git-lfs" }) },
      /not a static library/,
    ],
    [{ source: checkoutPinning("1.1.0") }, /pins no eiq-neutron-sdk/],
    [{ neutronIndex: path.join(nowhere, "typo") }, /neither a URL nor a folder/],
  ])("are refused by name (%#)", async (given, cause) => {
    await expect(provideNeutron(settingsWith({ source, ...given }))).rejects.toThrow(cause);
  });

  test("are not needed by other boards", async () => {
    expect(await provideNeutron(settingsWith({ board: findBoard("imx93") }))).toBeUndefined();
  });
});

describe("the exporter", () => {
  const choose = (given: Partial<ExportSettings>) =>
    chooseExporter(settingsWith(given), () => provideExecutorchSource(settingsWith(given)));

  test.each<[Partial<ExportSettings>, string, string]>([
    [{}, DEFAULT_EXECUTORCH_REF.slice(1), DEFAULT_EXECUTORCH_REF.slice(1)],
    [{ ref: "v1.3.1" }, "1.3.1", "1.3.1"],
    [{ source: checkoutPinning("1.2.0") }, "1.2.0", "1.2.0"],
    [{ ref: "v1.3.1", exporterVersion: "1.4.1" }, "1.4.1", "1.3.1"],
  ])(
    "follows the runtime unless overridden, with nothing fetched (%#)",
    async (given, version, runtimeVersion) => {
      expect(await choose(given)).toMatchObject({ version, runtimeVersion });
    },
  );

  test("has every package pinned in its lock files, and none that only a torch for CUDA needs", () => {
    const folder = path.join(repoRoot, "python/locks");
    for (const name of fs.readdirSync(folder).filter((file) => file.endsWith(".txt"))) {
      const pins = fs.readFileSync(path.join(folder, name), "utf8").match(/^\w.*/gm)!;
      expect(pins).toContain(`executorch==${path.parse(name).name}`);
      expect(pins.filter((pin) => /^torch==[\d.]+$/.test(pin))).toHaveLength(1);
      expect(
        pins.filter((pin) => !/^[\w-]+==\d/.test(pin) || /^(nvidia-(?!cuda-runtime=)|cuda)/.test(pin)),
      ).toEqual([]);
    }
  });

  test("installs only what exporting imports", async () => {
    const pins = fs.readFileSync(path.join(repoRoot, "python/locks/1.4.1.txt"), "utf8");
    const wheels = [...pins.matchAll(/^([\w-]+)==(\S+)/gm)].map(([, name, version]) =>
      buildWheel(name!, version!),
    );
    const index = await serveIndex(wheels);
    const exporter = await choose({
      ref: "v1.4.1",
      torchIndex: index.url,
      pipIndex: index.url,
      cache: false,
    });
    const lean = await installedPackages(await exporter.python());
    expect(Object.keys(lean)).toEqual(expect.arrayContaining(["executorch", "torch", "ethos-u-vela"]));
    expect(["pandas", "scipy", "scikit-learn", "coremltools"].filter((name) => lean[name])).toEqual([]);
  });

  test.each(["torchvision", "timm"])(
    "for %s, gets torch and torchvision from the torch index alone, and the rest from the other",
    async (asked) => {
      const torchIndex = await serveIndex([
        buildWheel("torch", "2.20.0+cpu"),
        buildWheel("torchvision", "0.35.0+cpu"),
      ]);
      const others = [
        buildWheel("torch", "2.20.0"),
        buildWheel("executorch", "9.0.0"),
        buildWheel("helper", "1.0"),
        buildWheel("timm", "1.0", {}, ["torch", "torchvision"]),
        buildWheel("torchvision", "0.35.0", {}, ["torch==2.20.0"]),
        buildWheel("torchvision", "0.36.0", {}, ["torch==2.21.0"]),
      ];
      const pipIndex = await serveIndex(others);
      const exporter = await choose({
        source: checkoutPinning("9.0.0", undefined, { "torch_pin.py": 'TORCH_VERSION = "2.20.0"\n' }),
        exporterPackages: [asked, "helper==1.0"],
        ...{ torchIndex: torchIndex.url, pipIndex: pipIndex.url, cache: false },
      });
      expect(warnings.pop()).toMatch(/no lock file for the exporter 9.0.0/);
      expect(torchIndex.requests).toEqual([]);
      expect(await installedPackages(await exporter.python())).toMatchObject({
        torch: { version: "2.20.0+cpu" },
        torchvision: { version: "0.35.0+cpu" },
        executorch: { version: "9.0.0" },
        helper: { version: "1.0" },
      });
    },
  );
});
