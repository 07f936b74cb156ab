import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { Ajv } from "ajv";
import addFormats from "ajv-formats";
import { beforeAll, describe, expect, test } from "vitest";
import { openBundle } from "../../actions/release/bundle.ts";
import { cli, cliJson } from "../support/cli.ts";
import { repoRoot, scratch, writeTree } from "../support/files.ts";
import { standInPackage, writeStandInModel } from "../support/firmware.ts";
import { linkFirmware } from "../support/github/firmware.ts";
import { writeModel } from "../support/pte.ts";

const readJson = (...parts: string[]) => JSON.parse(fs.readFileSync(path.join(...parts), "utf8"));
const pack = (cwd: string, ...args: string[]) =>
  cliJson(["package-firmware", "--version", "v1.0.0", ...args], { cwd });

/** With the tools that a user has. Returns the folder inside the archive. */
function unpack(zip: string) {
  const root = scratch();
  execFileSync("unzip", ["-q", zip], { cwd: root });
  const folder = path.join(root, path.basename(zip, ".zip"));
  execFileSync("sha256sum", ["--check", "--strict", "SHA256SUMS"], { cwd: folder });
  return folder;
}

function sbomErrors(sbom: unknown) {
  const schema = (name: string) =>
    readJson(
      repoRoot,
      "node_modules/@cyclonedx/cyclonedx-library/res/schema",
      `${name}.SNAPSHOT.schema.json`,
    );
  const ajv = new Ajv({ strict: false, formats: { "iri-reference": /^\S+$/, "idn-email": true } });
  addFormats.default(ajv);
  for (const name of ["spdx", "jsf-0.82"])
    ajv.addSchema(schema(name), `http://cyclonedx.org/schema/${name}.SNAPSHOT.schema.json`);
  const validate = ajv.compile(schema("bom-1.6"));
  return validate(sbom) ? [] : validate.errors;
}

describe("what build-firmware made", () => {
  let project: string, bundle: string;

  beforeAll(async () => {
    project = scratch();
    fs.cpSync(path.join(repoRoot, "firmware/examples/bring-up"), project, { recursive: true });
    expect(await cli(["build-firmware"], { cwd: project })).toMatchObject({ code: 0 });
    // What a build with ExecuTorch adds to the record.
    const record = readJson(project, "build/qemu/build.json");
    record.components.push({
      name: "executorch",
      version: "v1.4.1",
      commit: "c".repeat(40),
      url: "https://github.com/pytorch/executorch.git",
      license: "BSD-3-Clause",
      licenseFiles: ["licenses/executorch/LICENSE"],
    });
    writeTree(path.join(project, "build/qemu"), {
      "build.json": JSON.stringify(record),
      "licenses/executorch/LICENSE": "Terms",
    });
    bundle = (await pack(project)).json.bundle;
  });

  test("becomes a bundle with the images, the report, the record and the licences", () => {
    expect(bundle).toBe(path.join(project, "build/qemu/bundle/firmware-v1.0.0-qemu.zip"));
    const folder = unpack(bundle);
    for (const name of [
      "firmware.elf",
      "firmware.bin",
      "firmware.hex",
      "firmware.map",
      "licenses/executorch/LICENSE",
    ])
      expect(
        fs
          .readFileSync(path.join(folder, name))
          .equals(fs.readFileSync(path.join(project, "build/qemu", name))),
      ).toBe(true);
    expect(readJson(folder, "manifest.json")).toMatchObject({
      schemaVersion: 1,
      board: "qemu",
      build: readJson(project, "build/qemu/build.json"),
    });
    expect(readJson(folder, "memory.json").checks).toContainEqual(
      expect.objectContaining({ name: "ITCM", limit: 65_536 }),
    );
    expect(fs.readFileSync(path.join(folder, "NOTICES.txt"), "utf8")).toMatch(
      /et-cm33[^]*Apache-2.0[^]*executorch v1.4.1[^]*BSD-3-Clause/,
    );
  });

  test("has an SBOM that the official schema accepts", () => {
    const sbom = readJson(unpack(bundle), "sbom.cdx.json");
    expect(sbomErrors(sbom)).toEqual([]);
    expect(sbomErrors({ ...sbom, serialNumber: "1" })).not.toEqual([]);
    expect(sbom.components).toContainEqual(
      expect.objectContaining({ purl: `pkg:github/pytorch/executorch@${"c".repeat(40)}` }),
    );
  });

  test("gives the same bytes when built again in another folder and time zone", async () => {
    const other = path.join(scratch(), "a b é");
    fs.cpSync(path.join(repoRoot, "firmware/examples/bring-up"), other, { recursive: true });
    await cli(["build-firmware"], { cwd: other });
    for (const name of ["build.json", "licenses"])
      fs.cpSync(path.join(project, "build/qemu", name), path.join(other, "build/qemu", name), {
        recursive: true,
      });
    const again = await cliJson(["package-firmware", "--version", "v1.0.0"], {
      cwd: other,
      env: { TZ: "Pacific/Kiritimati" },
    });
    expect(fs.readFileSync(path.join(unpack(again.json.bundle), "SHA256SUMS"), "utf8")).toBe(
      fs.readFileSync(path.join(unpack(bundle), "SHA256SUMS"), "utf8"),
    );
    expect(fs.readFileSync(again.json.bundle).equals(fs.readFileSync(bundle))).toBe(true);
  });

  test("is checked and run from the bundle, and not once a byte has changed", async () => {
    expect(await cli(["check-firmware", "--bundle", bundle])).toMatchObject({ code: 0 });
    expect((await cliJson(["run-firmware", "--bundle", bundle])).json.verdict).toBe("pass");
    const folder = unpack(bundle);
    for (const output of ["build/qemu", "build/qemu", ".", "."])
      expect(
        (await cliJson(["run-firmware", "--bundle", ".", "--output-dir", output], { cwd: folder })).json
          .verdict,
        output,
      ).toBe("pass");
    fs.appendFileSync(path.join(folder, "firmware.elf"), "\0");
    for (const step of ["check-firmware", "run-firmware"])
      expect(await cli([step, "--bundle", folder])).toMatchObject({
        code: 2,
        stderr: expect.stringContaining("firmware.elf does not match"),
      });
  });

  test("is refused when the ELF's descriptor names another board or another build", async () => {
    const other = scratch({ "own.elf": fs.readFileSync(`${project}/build/qemu/firmware.elf`) });
    expect((await pack(other, "--elf", "own.elf", "--board", "imx93")).stderr).toContain(
      "built for qemu, not for imx93",
    );
    fs.cpSync(`${project}/build`, `${other}/build`, { recursive: true });
    fs.copyFileSync(`${linkFirmware(1000)}/app.elf`, `${other}/build/qemu/firmware.elf`);
    expect((await pack(other, "--board", "qemu")).stderr).toContain("not the ELF that build.json describes");
  });

  test("takes the model that it was built with, and refuses another", async () => {
    const cwd = scratch({
      "et-cm33.yml": `board: qemu\ntoolchain: system\nmodel: other.pte\nexecutorch-package: ${standInPackage}\n`,
    });
    writeStandInModel(`${cwd}/built.pte`);
    writeModel(`${cwd}/other.pte`, {});
    expect(await cli(["build-firmware", "--model", "built.pte"], { cwd })).toMatchObject({ code: 0 });
    for (const args of [[], ["--model", "built.pte"]])
      expect((await pack(cwd, ...args)).json.manifest.files.models).toEqual(["models/built.pte"]);
    expect(await pack(cwd, "--model", "other.pte")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("not built with other.pte"),
    });
  });

  test("is refused over budget, or under another board's name", async () => {
    const target = path.join(scratch(), "bundle");
    expect(await pack(project, "--budget", "ITCM=100", "--bundle-dir", target)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("ITCM"),
    });
    expect(
      (await pack(project, "--board", "imx93", "--output-dir", "build/qemu", "--bundle-dir", target)).stderr,
    ).toContain("built for qemu");
    expect(fs.existsSync(target)).toBe(false);
  });
});

describe("what something else made", () => {
  const objcopy = (cwd: string, ...args: string[]) => execFileSync("arm-none-eabi-objcopy", args, { cwd });

  test.each([
    ["bin", ["-O", "binary"]],
    ["bin", ["-O", "binary", "--gap-fill=0xff", "--pad-to=0x10010000"]],
    ["hex", ["-O", "ihex"]],
  ])("takes the ELF's own .%s (%j), and none that is stale or cut short", async (extension, flags) => {
    const project = linkFirmware(1000);
    const image = path.join(project, `app.${extension}`);
    objcopy(project, ...flags, "app.elf", image);
    const own = fs.readFileSync(image);
    const { json } = await pack(project, "--elf", "app.elf");
    expect(fs.readFileSync(path.join(unpack(json.bundle), `app.${extension}`))).toEqual(own);

    objcopy(project, ...flags, "-j", ".text", "--reverse-bytes=2", "app.elf", image);
    for (const content of [fs.readFileSync(image), own.subarray(0, 500), ""]) {
      fs.writeFileSync(image, content);
      expect(await pack(project, "--elf", "app.elf")).toMatchObject({
        code: 2,
        stderr: expect.stringContaining(`app.${extension} does not hold the bytes of app.elf`),
      });
    }
  });

  test("includes no link that leads out of its folder, and nothing too large to read", async () => {
    const project = writeTree(linkFirmware(1000), {
      "in/a.txt": "a",
      "out/a.txt": "",
      "big/a": "",
      "big/b": "",
    });
    fs.symlinkSync("a.txt", `${project}/in/b.txt`);
    fs.symlinkSync("../app.c", `${project}/out/b.txt`);
    fs.symlinkSync(scratch({ secret: "" }), `${project}/away`);
    for (const name of ["a", "b"]) fs.truncateSync(`${project}/big/${name}`, 300 * 1024 ** 2);
    const include = (name: string) => pack(project, "--elf", "app.elf", "--include", name);
    expect(fs.readFileSync(`${unpack((await include("in")).json.bundle)}/in/b.txt`, "utf8")).toBe("a");
    expect((await include("out")).stderr).toContain("out/b.txt is a link that leads out of out");
    expect((await include("away")).stderr).toContain("away is a link");
    expect((await include("big")).stderr).toMatch(/With big the bundle would hold 600/);
  });

  test("is packaged with its model, libraries and extra files, and notes that show the growth", async () => {
    const previous = (await pack(linkFirmware(1000), "--elf", "app.elf")).json.bundle;
    const project = writeTree(linkFirmware(5000), {
      "et/lib/libexecutorch.a": "library",
      "et/lib/libNeutronDriver.a": "proprietary",
      "et/.receipt": "",
      COPYING: "ours",
    });
    writeModel(
      path.join(project, "add.pte"),
      { inputs: [{ dtype: "float32", shape: [1] }], outputs: [{ dtype: "float32", shape: [1] }] },
      { inputs: [Float32Array.of(1)], outputs: [Float32Array.of(2)] },
    );
    const args = "--elf app.elf --version v2/0 --model add.pte --executorch-dir et --include COPYING".split(
      " ",
    );
    const { json } = await cliJson(["package-firmware", ...args, "--previous", previous], { cwd: project });

    const folder = unpack(json.bundle);
    expect(path.basename(folder)).toBe("app-v2-0-firmware");
    expect(fs.readdirSync(path.join(folder, "executorch"), { recursive: true })).toEqual([
      "lib",
      "lib/libexecutorch.a",
    ]);
    expect(fs.readFileSync(path.join(folder, "COPYING"), "utf8")).toBe("ours");
    const { models } = await openBundle(json.bundle);
    expect(fs.readdirSync(path.dirname(models[0]!))).toEqual(["add.json", "add.pte", "add.reference"]);
    const sbom = readJson(folder, "sbom.cdx.json");
    expect(sbomErrors(sbom)).toEqual([]);
    expect(sbom.components.map(({ name }: { name: string }) => name)).toEqual(["models/add.pte", "libgcc.a"]);
    expect(fs.readFileSync(json.notes, "utf8")).toMatch(
      /FLASH.*\+4,000 B[^]*Compared with v1.0.0[^]*lookup_table/,
    );
  });

  test.each([
    [[], "Run build-firmware first"],
    [["--elf", "app.c"], "ELF"],
    [["--elf", "bare.elf", "--budget", "FLASH=1K"], "budget cannot be checked"],
    [["--elf", "app.elf", "--include", "app.map"], "Two files would be app.map"],
    [["--elf", "app.elf", "--executorch-dir", "missing"], "is not a folder"],
  ])("%j is refused", async (args, message) => {
    const project = linkFirmware(1000);
    fs.copyFileSync(path.join(project, "app.elf"), path.join(project, "bare.elf"));
    expect(await pack(project, ...args)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
    expect(fs.existsSync(path.join(project, "build"))).toBe(false);
  });
});
