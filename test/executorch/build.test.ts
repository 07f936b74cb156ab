import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { digestOfFlagFiles } from "../../actions/executorch/flag-files.ts";
import { DELEGATE_LIBRARIES } from "../../actions/executorch/layout.ts";
import { provideExecutorchSource } from "../../actions/executorch/source.ts";
import { RECEIPT_NAME } from "../../actions/host/cache/receipt.ts";
import { listFiles } from "../../actions/host/files.ts";
import { sha256OfFile, sha256OfFolder } from "../../actions/host/hash.ts";
import { describeToolchain } from "../../actions/toolchain/toolchain.ts";
import { commitTo, serveGit } from "../sdk/upstream.ts";
import { cliJson, type CliOptions, startCli } from "../support/cli.ts";
import { fixture, scratch, writeTree } from "../support/files.ts";
import { serve } from "../support/http.ts";
import { killAt, killPoints, proxyTo, readOnly, smallDisk } from "../support/mishaps.ts";
import { ethosUDelegate, type ProgramSpec, writeModel } from "../support/pte.ts";
import { git, makeCheckout, makeMirror, makePackageIndex, withFlatc } from "./upstream.ts";

const ADD: ProgramSpec = { operators: ["aten::add.out"] };
const model = (spec: ProgramSpec) => `--model=${writeModel(path.join(scratch(), "model.pte"), spec)}`;

/** Nothing is left to a default address: an empty folder stands for each upstream that a test does not give. */
function command(args: string[]) {
  const absent = ["--git-mirror", "--pip-index"].filter((flag) => !args.some((arg) => arg.startsWith(flag)));
  return ["build-executorch", "--toolchain=system", ...absent.map((flag) => `${flag}=${scratch()}`), ...args];
}

function build(args: string[], options: CliOptions = {}) {
  return cliJson(command(args), { ...options, env: { ...withFlatc(), ...options.env } });
}

async function built(args: string[], options: CliOptions = {}) {
  const result = await build(args, options);
  expect(result.code, result.stderr).toBe(0);
  return result.json;
}

/** Links the package into a user's project, and returns what that prints on QEMU. */
function runApp(cmakeDir: string) {
  const cwd = scratch();
  execFileSync("cmake", ["-GNinja", "-S", fixture("executorch/app"), `-Dexecutorch_DIR=${cmakeDir}`], {
    cwd,
  });
  execFileSync("ninja", { cwd, encoding: "utf8" });
  const qemu = ["-M", "mps2-an505", "-display", "none", "-semihosting", "-kernel", "app.elf"];
  const { stderr } = spawnSync("qemu-system-arm", qemu, { cwd, encoding: "utf8", timeout: 60_000 });
  return { lines: stderr.trim().split("\n"), elf: path.join(cwd, "app.elf") };
}

const symbolsOf = (file: string) => execFileSync("arm-none-eabi-nm", ["-CS", file], { encoding: "utf8" });

describe("a fetched ref", () => {
  const cache = scratch();
  let upstream: ReturnType<typeof makeMirror>;
  let first: any;
  let app: ReturnType<typeof runApp>;
  const models = (constants: number[]) => [
    model({
      operators: ["aten::add.out", "aten::add_.Tensor", "aten::sym_numel"],
      constants,
      delegates: [ethosUDelegate()],
    }),
    model({ operators: [{ name: "aten::neg.out", dtypes: ["int32"] }, "cortex_m::triple.out"] }),
  ];

  beforeAll(async () => {
    upstream = makeMirror();
    const sources = [`--git-mirror=${upstream.mirror}`, `--pip-index=${makePackageIndex()}`];
    first = await built([...sources, ...models([]), "--delegates=Neutron"], {
      cache,
      env: withFlatc("2.0.8"),
    });
    app = runApp(first.cmakeDir);
  });

  test("registers the union of the models' operators and delegates, and nothing else", () => {
    expect(app.lines.filter((line) => /^(registered|delegate)/.test(line)).sort()).toEqual([
      "delegate ethos-u",
      "delegate neutron",
      "registered aten::add.out",
      "registered aten::add_.Tensor",
      "registered aten::neg.out",
      "registered aten::sym_numel",
      "registered cortex_m::triple.out",
    ]);
    expect(symbolsOf(app.elf)).toMatch(/ 00000014 b executorch::runtime::registry$/m);
  });

  test("kernels get their arguments and return their results", () => {
    expect(app.lines).toEqual(
      expect.arrayContaining([
        "add float = 9",
        "add none = 107",
        "add short failed",
        "add in place = 9",
        "triple = 21",
      ]),
    );
  });

  test("each kernel keeps only the dtypes of its own calls", () => {
    expect(app.lines).toEqual(expect.arrayContaining(["add int failed", "neg int = -7"]));
  });

  test("an error is logged by place without its text, and the project's own logs still work", () => {
    const source = fs.readFileSync(fixture("executorch/source/kernels/portable/cpu/op_add.cpp"), "utf8");
    const line = source.split("\n").findIndex((text) => text.includes("ET_LOG")) + 1;
    expect(app.lines).toContain(`log op_add.cpp:${line} []`);
    expect(app.lines.at(-1)).toContain("[The project's own log]");
    expect(fs.readFileSync(app.elf).includes("This dtype is not built")).toBe(false);
  });

  test("a kernel's <iostream> links no streams, and nothing needs a GOT", () => {
    expect(symbolsOf(app.elf)).not.toMatch(/ios_base|_GLOBAL_OFFSET_TABLE_/);
  });

  test("the manifest names the commit, and each component's licence is in the package", () => {
    expect(first).toMatchObject({
      ref: "v1.4.1",
      version: "1.4.1",
      commit: upstream.commit,
      constantBuffer: false,
      origin: "built",
    });
    expect(first.components.map(({ name }: any) => name)).toEqual(["ExecuTorch", "FlatBuffers", "CMSIS-NN"]);
    for (const { name, licenseFiles } of first.components)
      expect(fs.readFileSync(path.join(first.path, licenseFiles[0]), "utf8")).toContain(name);
  });

  test("other weights and another order of models build nothing, and ask no upstream", async () => {
    const server = await serve((_, response) => response.writeHead(500).end());
    const nowhere = [`--git-mirror=${server.url}`, `--pip-index=${server.url}`];
    const again = await built([...nowhere, ...models([64]).reverse(), "--delegates=neutron", "--ref=1.4.1"], {
      cache,
    });
    expect(again).toMatchObject({ origin: "tool-cache", path: first.path });
    expect(server.requests).toEqual([]);
  });

  test("a patch changes the libraries and not the cached source, even if it touches unfetched files", async () => {
    const { repository, mirror } = upstream;
    writeTree(repository, {
      "kernels/portable/cpu/util/sum_util.cpp": "int sum(int a, int b) { return a * b; }\n",
      "CMakeLists.txt": "# Changed.\n",
    });
    const patches = scratch({ "product.patch": `${git(repository, "diff", "--ignore-submodules")}\n` });
    const [source] = fs.readdirSync(path.join(cache, "executorch-source"));
    const untouched = sha256OfFolder(path.join(cache, "executorch-source", source));
    const patched = await built([`--git-mirror=${mirror}`, model(ADD), `--patches=${patches}`], { cache });
    expect(patched.patches).toEqual([{ name: "product.patch", sha256: expect.any(String) }]);
    expect(runApp(patched.cmakeDir).lines).toContain("add float = 14");
    expect(sha256OfFolder(path.join(cache, "executorch-source", source))).toBe(untouched);
  });

  test("kills at seeded points, behind a proxy, end in the same bytes", async () => {
    const proxy = await proxyTo((await serveGit(upstream.mirror)).port);
    const args = [`--git-mirror=${proxy.url}`, ...models([]), "--delegates=neutron"];
    const options = {
      cache: scratch(),
      cwd: scratch(),
      env: { ...withFlatc(), ...proxy.env, TMPDIR: scratch() },
    };
    for (const point of killPoints(9, 3, 12))
      expect(await killAt(point, command(args), options), JSON.stringify(point)).toBeNull();
    const again = await built(args, options);
    const contents = (folder: string) =>
      listFiles(folder)
        .filter((name) => name !== RECEIPT_NAME)
        .map((name) => [name, sha256OfFile(path.join(folder, name))]);
    expect(again.origin).toBe("built");
    expect(contents(again.path)).toEqual(contents(first.path));
  });

  // In the fetch, in CMake, which then fails without a word, and in the compiler.
  test.each([100, 460, 560])("a disk of %i KiB is reported as full", async (size) => {
    const { code, stderr } = await build([`--git-mirror=${upstream.mirror}`, model(ADD)], smallDisk(size));
    expect([code, stderr]).toEqual([2, expect.stringMatching(/The disk (is|may be) full/)]);
    expect(stderr).not.toContain("Cannot reach");
  });

  test("a fork's token does not go to the host of its submodule", async () => {
    const seen: Record<string, unknown> = {};
    const watching = (name: string) =>
      serveGit(upstream.mirror, ({ headers }) => {
        seen[name] = headers.authorization;
        return false;
      });
    const [fork, other] = await Promise.all([watching("fork"), watching("other")]);
    commitTo(path.join(upstream.mirror, "fork"), {
      "version.txt": "1.4.1",
      "schema/program.fbs": "",
      ".gitmodules": `[submodule "library"]\npath = library\nurl = ${other.url}/google/flatbuffers\n`,
      library: { commit: git(path.join(upstream.mirror, "google/flatbuffers"), "rev-parse", "HEAD") },
    });
    vi.stubEnv("ET_CM33_CACHE", scratch());
    const settings = {
      source: `${fork.url}/fork`,
      ref: "main",
      gitMirror: undefined,
      gitToken: "token",
      cache: false,
      fresh: false,
    };
    await provideExecutorchSource(settings, { submodules: ["library"] });
    expect(seen).toStrictEqual({ fork: expect.stringMatching(/^Basic /), other: undefined });
  });

  test("a commit that is on no branch can be fetched, and a branch is followed", async () => {
    const { repository, mirror } = makeMirror();
    const release = (version: string) => {
      git(
        writeTree(repository, { "version.txt": version }),
        "commit",
        "--quiet",
        "--message=Next",
        "version.txt",
      );
      return git(repository, "rev-parse", "HEAD");
    };
    // An unknown operator stops each run just after the fetch, and names the release.
    const releaseAt = async (ref: string) =>
      /ExecuTorch (\S+) provides/.exec(
        (await build([`--git-mirror=${mirror}`, `--ref=${ref}`, "--operators=nope"], { cache })).stderr,
      )?.[1];
    const loose = release("1.2.0a0");
    git(repository, "update-ref", "refs/pull/1/head", loose);
    git(repository, "update-ref", "refs/heads/main", "v1.4.1");
    expect(await releaseAt(loose.toUpperCase())).toBe("1.2.0");
    expect(await releaseAt("main")).toBe("1.4.1");
    release("1.5.0");
    expect(await releaseAt("main")).toBe("1.5.0");
  });
});

describe("a local checkout", () => {
  const cache = scratch();
  let source: string;
  let base: any;

  beforeAll(async () => {
    source = `--source=${makeCheckout()}`;
    base = await built([source, model(ADD), `--output-dir=${scratch()}`], { cache });
  });

  test("gives the same bytes in other folders, after a killed run, and whatever the environment's flags", async () => {
    const odd = path.join(scratch(), "größer als");
    fs.mkdirSync(odd);
    const args = [`--source=${makeCheckout("my checkout é")}`, model(ADD), `--output-dir=${odd}`];
    const options = {
      cache: path.join(odd, "cache"),
      env: { ...withFlatc(), TMPDIR: odd, CXXFLAGS: "-fPIC" },
    };
    const killed = startCli(command(args), options);
    killed.child.stderr.on("data", () => killed.seen.stderr.includes("Compiling") && killed.kill());
    expect((await killed.done).code).toBeNull();
    const other = await built(args, options);
    expect(other.origin).toBe("built");
    expect(sha256OfFolder(other.path)).toBe(sha256OfFolder(base.path));
  });

  test("works from a read-only cache, and around a damaged entry in it", async () => {
    const args = () => [source, model(ADD), `--output-dir=${scratch()}`];
    expect((await built(args(), readOnly(cache))).origin).toBe("tool-cache");

    const [entry] = fs.readdirSync(path.join(cache, "executorch"));
    fs.truncateSync(path.join(cache, "executorch", entry, "lib", base.libraries[0]), 9);
    for (const options of [readOnly(cache), { cache }]) {
      const { json, stderr } = await build(args(), options);
      expect(stderr).toMatch(/warning: .* is damaged/);
      expect([json.origin, sha256OfFolder(json.path)]).toEqual(["built", sha256OfFolder(base.path)]);
    }
  });

  test("full logs have their text, and listed operators keep every dtype", async () => {
    const args = [
      "--executorch-log=FULL",
      "--operators",
      "add.out, torch.ops.aten.neg.out,",
      "--custom-operators=mine::op.out",
    ];
    const result = await built([source, model({ operators: ["mine::op.out"] }), ...args], { cache });
    expect(result).toMatchObject({
      registrySize: 3,
      operators: [{ name: "aten::add.out" }, { name: "aten::neg.out" }],
    });
    const { lines } = runApp(result.cmakeDir);
    expect(lines).toContain("add int = 9");
    expect(lines.join("\n")).toContain("[The kernel takes");
  });

  test("exactly the inputs that change the bytes miss the cache", async () => {
    const changed = (files: Record<string, string>) => `--source=${writeTree(makeCheckout(), files)}`;
    // With no usable flatc and no Python to get one, a miss stops before it compiles anything.
    const hits = async (args: string[], env = {}) => {
      const options = { cache, env: { ...withFlatc("1.0.0"), ...env } };
      const result = await build([...args, "--python=absent"], options);
      if (result.code !== 0) expect(result.stderr).toContain("absent was not found");
      return result.code === 0;
    };
    const hitting = {
      shapes: [source, model({ ...ADD, inputs: [{ shape: [8] }] })],
      folder: [changed({ "docs/index.md": "New.", "runtime/core/test/new_test.cpp": "" }), model(ADD)],
    };
    const missing = {
      source: [changed({ "runtime/core/new.h": "" }), model(ADD)],
      dtype: [source, model({ operators: [{ name: "aten::add.out", dtypes: ["int8"] }] })],
      operator: [source, model(ADD), "--operators=neg.out"],
      delegate: [source, model(ADD), "--delegates=ethos-u"],
      constants: [source, model({ ...ADD, header: "none", constants: [4] })],
      log: [source, model(ADD), "--executorch-log=off"],
      flags: [source, model(ADD), "--executorch-flags=-O2"],
      dtypes: [source, model(ADD), "--dtypes=all"],
      custom: [source, model(ADD), "--custom-operators=mine::op.out"],
      headers: [source, model(ADD), `--ethos-u-headers=${scratch({ "ethosu_driver.h": "" })}`],
      patch: [
        source,
        model(ADD),
        `--patches=${scratch({ "new.patch": "--- /dev/null\n+++ b/runtime/new.h\n@@ -0,0 +1 @@\n+\n" })}`,
      ],
    };
    for (const [name, args] of Object.entries(hitting)) expect(await hits(args), name).toBe(true);
    for (const [name, args] of Object.entries(missing)) expect(await hits(args), name).toBe(false);

    const compiler = (script: string) => {
      const root = scratch({ "bin/arm-none-eabi-gcc": `#!/bin/sh\n${script}\n` });
      fs.chmodSync(path.join(root, "bin/arm-none-eabi-gcc"), 0o755);
      return hits([source, model(ADD)], { ARMGCC_DIR: root });
    };
    expect(await compiler('exec /usr/bin/arm-none-eabi-gcc "$@"'), "compiler's folder").toBe(true);
    expect(await compiler('/usr/bin/arm-none-eabi-gcc "$@" | sed "1s/(/(Other /"'), "compiler").toBe(false);
  });

  test("a header that the flags name is in the key, and so is one that it includes", async () => {
    const inner = path.join(scratch({ "inner.h": "#define TUNING 1\n" }), "inner.h");
    const outer = path.join(scratch({ "outer.h": `#include "${inner}"\n` }), "outer.h");
    const toolchain = await describeToolchain("/usr");
    const digest = () => digestOfFlagFiles(["-O2", "-include", outer], toolchain);
    const first = await digest();
    expect(await digest()).toBe(first);
    fs.writeFileSync(inner, "#define TUNING 2\n");
    expect(await digest()).not.toBe(first);
    expect(await digestOfFlagFiles(["-O2", "-DX=1/2"], toolchain)).toBeUndefined();
  });

  test("a compiler error is shown, and leaves nothing in the cache", async () => {
    const empty = scratch();
    const { code, stderr } = await build([source, "--operators=broken.out"], { cache: empty });
    expect(code).toBe(1);
    expect(stderr).toMatch(/op_broken\.cpp:\d+:\d+: error: 'undeclared_name'/);
    expect(fs.readdirSync(path.join(empty, "executorch"))).toEqual([]);
  });
});

describe("unusable input", () => {
  async function refusal(args: string[], options?: CliOptions) {
    const { code, stderr } = await build(args, options);
    expect(code, stderr).toBe(2);
    expect(stderr).not.toContain("Compiling");
    return stderr;
  }

  test("every unknown operator is named before anything compiles", async () => {
    const stderr = await refusal([
      `--source=${makeCheckout()}`,
      model({ operators: ["aten::ad.out", "aten::add.out", "aten::neg.Tensor"] }),
    ]);
    expect(stderr).toContain('provides aten::ad.out. Did you mean "aten::add.out"?');
    expect(stderr).toContain("provides aten::neg.Tensor. Its overloads are aten::neg.out.");
  });

  test("an unreachable source differs from an unknown ref", async () => {
    const unreachable = "error: Cannot reach ExecuTorch's source";
    const server = await serve((_, response) => response.writeHead(403).end());
    const mirror = `--git-mirror=${makeMirror().mirror}`;
    expect(await refusal([model(ADD), `--git-mirror=${server.url}`])).toContain(unreachable);
    expect(await refusal([model(ADD), `--ref=${"1".repeat(40)}`])).toContain(unreachable);
    expect(await refusal([model(ADD), mirror, "--ref=v1.4.2"])).toContain(
      'no tag or branch "v1.4.2". Did you mean "v1.4.1"?',
    );
    expect(await refusal([model(ADD), mirror, `--ref=${"1".repeat(40)}`])).toContain("has no commit 1111");
  });

  test("a flatc of another version than the headers is refused", async () => {
    const args = [`--source=${makeCheckout()}`, model(ADD), `--pip-index=${makePackageIndex("25.1.1")}`];
    expect(await refusal(args, { cache: scratch(), env: withFlatc("2.0.8") })).toContain(
      "put flatc 24.3.25 on PATH",
    );
  });

  test.each([
    [() => [], 'Give a "model", or list "operators"'],
    [
      () => [model({ delegates: [{ id: "XnnpackBackend" }] })],
      '"XnnpackBackend", which cannot run on a Cortex-M33',
    ],
    [() => [model(ADD), `--source=${scratch()}`], "is not ExecuTorch's source: it has no version.txt"],
    [() => [model(ADD), "--ref=--upload-pack=x"], "is not a git ref"],
    [() => ["--operators=add(x)"], "is not an operator's name"],
  ])("%#: says what is wrong", async (args, message) => {
    expect(await refusal(args())).toContain(message);
  });
});

test.each([
  ["1.4", "Cortex_M", "Cortex_A"],
  ["1.6", "CoreDriver", "LinuxDriver"],
])("the Ethos-U delegate of ExecuTorch %s is built without its Linux half", (_, bareMetal, linux) => {
  const wanted = ["EthosUBackend", `EthosUBackend_${bareMetal}`, "EthosUBackend_IoMemcpy", "VelaBinStream"];
  const others = [`EthosUBackend_${linux}`, "EthosUExecutionStats_CoreDriver", "VGFBackend"];
  const isBuilt = (name: string) =>
    DELEGATE_LIBRARIES.EthosUBackend.sources.test(`backends/arm/runtime/${name}.cpp`);
  expect([...wanted, ...others].filter(isBuilt)).toEqual(wanted);
});

test("a checkout at the place of the package's copy is refused, and kept", async () => {
  const checkout = makeCheckout("executorch");
  const before = listFiles(checkout);
  const args = ["--operators=neg.out", `--output-dir=${path.dirname(checkout)}`];
  const asSource = await build([...args, `--source=${checkout}`]);
  expect([asSource.code, asSource.stderr]).toEqual([2, expect.stringContaining("executorch is an input")]);
  const asBystander = await build([...args, `--source=${makeCheckout()}`]);
  expect([asBystander.code, asBystander.stderr]).toEqual([2, expect.stringContaining("was not written by")]);
  expect(listFiles(checkout)).toEqual(before);
});
