import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { sha256OfFile } from "../../actions/host/hash.ts";
import { cliJson, startCli } from "../support/cli.ts";
import { scratch } from "../support/files.ts";
import { copyOfBringUp, standInOutput, standInPackage, writeStandInModel } from "../support/firmware.ts";
import { serve } from "../support/http.ts";
import { writeModel } from "../support/pte.ts";

const verdicts = (json: any) =>
  Object.fromEntries(json.stages.map((stage: any) => [stage.name, stage.verdict]));

describe("with a model", () => {
  const cwd = scratch({
    "et-cm33.yml": `board: qemu\ntoolchain: system\nmodel: m.pte\nexecutorch-package: ${standInPackage}\n`,
  });
  const model = path.join(cwd, "m.pte");
  const pipeline = (...args: string[]) => cliJson(["pipeline", ...args], { cwd });

  it("passes when the outputs match", async () => {
    writeStandInModel(model);
    const { code, json, stderr } = await pipeline();
    expect(code, stderr).toBe(0);
    expect(json).toMatchObject({ verdict: "pass", ran: true, outputsChecked: true });
    expect(verdicts(json)).toEqual({ Build: "pass", Memory: "pass", Checks: "pass", Run: "pass" });
  });

  it("says that nothing ran, and leaves no earlier run's results", async () => {
    const { json } = await pipeline("--run", "false");
    expect(json).toMatchObject({ verdict: "pass", ran: false, outputsChecked: false });
    expect(json.stages.at(-1).detail).toMatch(/^Nothing ran/);
    expect(fs.existsSync(`${json.outputDir}/run.json`)).toBe(false);
  });

  it("lists the limits that nothing measured, and fails when outputs are required and none were compared", async () => {
    const limits = ["--max-stack-use", "50%", "--max-inference-time", "1ms"];
    const { json } = await pipeline("--run", "false", ...limits);
    expect(json).toMatchObject({
      verdict: "pass",
      notChecked: ["max-inference-time", "max-stack-use", "the run"],
    });
    expect(await pipeline("--require-outputs")).toMatchObject({
      code: 0,
      json: { ranOn: "qemu", emulated: true },
    });
    expect((await pipeline("--require-outputs", "--run", "false")).json).toMatchObject({
      verdict: "fail",
      error: expect.stringContaining("nothing ran"),
    });
    fs.renameSync(`${cwd}/m.json`, `${cwd}/m.json.away`);
    const { code, json: unmatched } = await pipeline("--require-outputs");
    fs.renameSync(`${cwd}/m.json.away`, `${cwd}/m.json`);
    expect([code, verdicts(unmatched)]).toMatchObject([1, { Run: "pass", Outputs: "fail" }]);
  });

  it("holds budgets against what the run measured", async () => {
    const { code, json } = await pipeline("--budget", "instructions=10");
    expect([code, verdicts(json)]).toMatchObject([1, { Memory: "pass", Run: "pass", Figures: "fail" }]);
    expect(json.memory.figures.instructions.value).toBeGreaterThan(1000);
  });

  it("gives the command when QEMU is not on PATH", async () => {
    const bin = scratch();
    for (const name of fs.readdirSync("/usr/bin").filter((name) => !name.startsWith("qemu")))
      fs.symlinkSync(`/usr/bin/${name}`, `${bin}/${name}`);
    const options = { cwd, env: { PATH: bin } };
    const message = expect.stringContaining("sudo apt-get install -y qemu-system-arm");
    expect(await cliJson(["pipeline"], options)).toMatchObject({
      code: 2,
      json: { verdict: "error" },
      stderr: message,
    });
    const doctor = await cliJson(["doctor"], options);
    expect(doctor.code).toBe(2);
    expect(doctor.json.findings.filter((finding: any) => finding.status !== "ok")).toEqual([
      { name: "qemu-system-arm", status: "missing", detail: message },
    ]);
    expect(await cliJson(["doctor"], { cwd })).toMatchObject({ code: 0, json: { ok: true } });
  });

  it("reports a broken budget and a wrong output together", async () => {
    writeStandInModel(model, undefined, standInOutput.with(999, 7));
    const { code, json } = await pipeline("--budget", "DTCM=1KiB");
    expect(code).toBe(1);
    expect(verdicts(json)).toEqual({ Build: "pass", Memory: "fail", Checks: "pass", Run: "fail" });
    expect(json.error).toMatch(/DTCM[^]*999/);
  });

  it("does not run a model that needs an operator which the firmware lacks", async () => {
    fs.rmSync(`${cwd}/m.json`);
    writeModel(model, { operators: ["aten::exp.out"] });
    const { json } = await pipeline();
    expect(json.verdict).not.toBe("pass");
    expect(json).toMatchObject({ ran: false, error: expect.stringContaining("aten::exp.out") });
  });

  it("refuses a truncated model before it downloads anything", async () => {
    fs.truncateSync(model, 100);
    const server = await serve((_, response) => response.end());
    const { code, json } = await pipeline("--version", "14.2", "--toolchain-mirror", server.url);
    expect({ code, verdict: json.verdict, requests: server.requests }).toEqual({
      code: 2,
      verdict: "error",
      requests: [],
    });
    expect(json.error).toMatch(/truncated|cut/);
  });
});

describe("with bring-up", () => {
  it("shows what fills the memory when the link overflows", async () => {
    const cwd = copyOfBringUp();
    fs.writeFileSync(
      `${cwd}/big.c`,
      "const char huge_table[200000] = {1};\nvolatile int at;\n__attribute__((constructor)) static void use(void) { at = huge_table[at]; }\n",
    );
    const { code, json, stderr } = await cliJson(["pipeline"], { cwd });
    expect({ code, stages: verdicts(json) }).toEqual({ code: 1, stages: { Build: "fail" } });
    expect(json.memory.banks[0]).toMatchObject({
      name: "ITCM",
      used: expect.toSatisfy((used) => used > 200_000),
    });
    expect(stderr).toContain("huge_table");
  });

  it.each(["firmware.map", "memory.json"])(
    "reads the baseline %s before it builds, and keeps it after a failure",
    async (name) => {
      const cwd = copyOfBringUp();
      const grow = (bytes: number) =>
        fs.writeFileSync(
          `${cwd}/big.c`,
          `volatile const char table[${bytes}] = {1};\n__attribute__((constructor)) static void use(void) { (void)table[1]; }\n`,
        );
      const baseline = `${cwd}/build/qemu/${name}`;
      const pipeline = (...args: string[]) =>
        cliJson(["pipeline", "--no-run", "--budget", "ITCM.max-growth=2KiB", ...args], { cwd });
      await pipeline();
      const first = sha256OfFile(baseline);
      grow(9000);
      expect((await pipeline("--baseline", baseline)).json.error).toMatch(/ITCM grew/);
      expect((await pipeline("--baseline", baseline, "--layout", "nonsense")).code).toBe(2);
      expect(sha256OfFile(baseline)).toBe(first);
      grow(100);
      expect((await pipeline("--baseline", baseline)).code).toBe(0);
      expect(sha256OfFile(baseline)).not.toBe(first);
    },
  );

  it("leaves no earlier firmware when its inputs are refused, and never takes a user's run.json", async () => {
    const cwd = copyOfBringUp();
    const { json } = await cliJson(["pipeline", "--no-run"], { cwd });
    expect((await cliJson(["pipeline", "--timeout", "soon"], { cwd })).code).toBe(2);
    expect(fs.existsSync(json.elf)).toBe(false);
    fs.writeFileSync(`${json.outputDir}/run.json`, "mine");
    expect((await cliJson(["pipeline"], { cwd })).json.error).toMatch(/run.json was not written by et-cm33/);
    expect(fs.readFileSync(`${json.outputDir}/run.json`, "utf8")).toBe("mine");
  });

  it("gives the same bytes in any folder, for any user, after kills, and two at once", async () => {
    const start = performance.now();
    const reference = await cliJson(["pipeline"], { cwd: copyOfBringUp() });
    const duration = performance.now() - start;
    const cwd = copyOfBringUp("mein Projekt ü 工程");
    const options = {
      cwd,
      cache: path.join(scratch(), "a cäche"),
      prefix: ["unshare", "--map-user=1000", "--map-group=1000"],
    };
    for (const share of fc.sample(fc.integer({ min: 30, max: 80 }), { seed: 7, numRuns: 3 })) {
      const victim = startCli(["pipeline"], options);
      await sleep((duration * share) / 100);
      victim.kill();
      await victim.done;
      // The locks would expire by themselves; the toolchain's tests wait for that.
      for (const lock of [".pipeline.lock", ".build.lock"])
        fs.rmSync(`${cwd}/build/qemu/${lock}`, { recursive: true, force: true });
    }
    for (const { json, stderr } of await Promise.all([1, 2].map(() => cliJson(["pipeline"], options)))) {
      expect(json.verdict, stderr).toBe("pass");
      expect(sha256OfFile(json.elf)).toBe(sha256OfFile(reference.json.elf));
    }
  });
});
