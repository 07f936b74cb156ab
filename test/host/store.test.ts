import fs from "node:fs";
import path from "node:path";
import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { pruneCache } from "../../actions/host/cache/prune.ts";
import { finishUploads, setRemoteCache } from "../../actions/host/cache/remote.ts";
import { provide } from "../../actions/host/cache/store.ts";
import { setLogSink } from "../../actions/host/log.ts";
import { timings } from "../../actions/host/progress.ts";
import { scratch, writeTree } from "../support/files.ts";

let root: string;
let warnings: string[];
const content = (entry: { path: string }) => fs.readFileSync(`${entry.path}/lib/file`, "utf8");
const get = (key: object = { a: 1 }, caching = {}) =>
  provide(
    {
      kind: "thing",
      label: "The thing",
      key: { ...key },
      build: async (folder) => void writeTree(folder, { "lib/file": "right" }),
    },
    { cache: true, fresh: false, ...caching },
  );

beforeEach(() => {
  vi.stubEnv("ET_CM33_CACHE", (root = scratch()));
  warnings = [];
  setLogSink({ line: () => undefined, annotate: (_, message) => warnings.push(message) });
});
afterEach(() => setRemoteCache(undefined));

describe("the local cache", () => {
  it("hits on the same key in any order, and says which part of a new key changed", async () => {
    await get({ compiler: 1, operators: ["add"] });
    expect((await get({ operators: ["add"], compiler: 1 })).origin).toBe("tool-cache");
    expect((await get({ compiler: 1, operators: ["mul"] })).origin).toBe("built");
    expect(timings().at(-1)?.cache).toBe("missed: operators changed");
  });

  it.each([
    ["a deleted file", (folder: string) => fs.rmSync(`${folder}/lib/file`)],
    ["a cut file", (folder: string) => fs.truncateSync(`${folder}/lib/file`, 2)],
    [
      "an edit of the same size",
      (folder: string) => {
        fs.writeFileSync(`${folder}/lib/file`, "wrong");
        fs.utimesSync(`${folder}/lib/file`, new Date(), new Date(Date.now() + 1000));
      },
    ],
    ["a garbled receipt", (folder: string) => fs.writeFileSync(`${folder}/.et-cm33-receipt.json`, "{")],
  ])("rebuilds after %s, with a warning", async (_, damage) => {
    damage((await get()).path);
    expect(content(await get())).toBe("right");
    expect(warnings).toEqual([expect.stringContaining("The thing is damaged")]);
  });

  it("keeps nothing of a failed build", async () => {
    const build = async (folder: string) => {
      writeTree(folder, { half: "" });
      throw new Error("no");
    };
    await expect(
      provide({ kind: "thing", label: "", key: {}, build }, { cache: true, fresh: false }),
    ).rejects.toThrow("no");
    expect(fs.readdirSync(`${root}/thing`)).toEqual([]);
  });

  it("prunes old entries, and nothing that is not its own", async () => {
    const [old, recent] = [await get({ a: 1 }), await get({ a: 2 })];
    const foreign = writeTree(`${root}/photos/holiday`, { "a.png": "" });
    for (const folder of [old.path, foreign]) fs.utimesSync(folder, 0, 0);
    expect(await pruneCache(30, true)).toHaveLength(1);
    expect(await pruneCache(30, false)).toMatchObject([{ path: old.path, label: "The thing" }]);
    expect([old.path, recent.path, foreign].map((folder) => fs.existsSync(folder))).toEqual([
      false,
      true,
      true,
    ]);
  });
});

describe("a remote cache", () => {
  async function filledRemote() {
    const remote = scratch();
    setRemoteCache({
      save: async (folder, key) => fs.cpSync(folder, path.join(remote, key), { recursive: true }),
      restore: async (folder, key) =>
        fs.existsSync(path.join(remote, key)) &&
        (fs.cpSync(path.join(remote, key), folder, { recursive: true }), true),
    });
    await get();
    await finishUploads();
    fs.rmSync(root, { recursive: true });
    return path.join(remote, fs.readdirSync(remote)[0]);
  }

  it("is used after a local miss", async () => {
    await filledRemote();
    expect((await get()).origin).toBe("actions-cache");
  });

  it.each([{ cache: false }, { fresh: true }])("is left alone with %j", async (caching) => {
    await filledRemote();
    expect((await get(undefined, caching)).origin).toBe("built");
  });

  it("costs a warning when its entry is corrupt", async () => {
    fs.writeFileSync(`${await filledRemote()}/lib/file`, "wrong");
    expect(content(await get())).toBe("right");
    await finishUploads();
    expect(warnings).toEqual([expect.stringContaining("lib/file has changed")]);
  });

  it("costs warnings when it is down", async () => {
    const fail = () => Promise.reject(new Error("503"));
    setRemoteCache({ restore: fail, save: fail });
    expect(content(await get())).toBe("right");
    await finishUploads();
    expect(warnings).toHaveLength(2);
  });
});
