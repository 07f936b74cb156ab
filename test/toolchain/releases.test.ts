import { describe, expect, it } from "vitest";
import { findBoard } from "../../actions/boards/boards.ts";
import { chooseArchive, listedArchive, releaseTable } from "../../actions/toolchain/releases.ts";

const choose = (request: object) => chooseArchive({ multilib: "cortex-m33", ...request } as any);

describe("the release table", () => {
  it("gives every host of every release its own digest and an archive for that host", () => {
    const names: Record<string, RegExp> = {
      "linux-x64": /[12]-x86_64-arm-none-eabi\.tar\.xz$/,
      "linux-arm64": /-aarch64-arm-none-eabi\.tar\.xz$/,
      "darwin-arm64": /-darwin-arm64-arm-none-eabi\.tar\.xz$/,
      "darwin-x64": /-darwin-x86_64-arm-none-eabi\.tar\.xz$/,
      "win32-x64": /-mingw-w64-x86_64-arm-none-eabi\.zip$/,
      "win32-ia32": /-mingw-w64-i686-arm-none-eabi\.zip$/,
    };
    const digests = Object.entries(releaseTable()).flatMap(([release, hosts]) =>
      Object.keys(hosts).map((host) => {
        const { urls, sha256 } = listedArchive(release, host);
        expect(sha256).toMatch(/^[\da-f]{64}$/);
        expect(urls).not.toEqual([]);
        for (const url of urls) {
          expect(url).toMatch(names[host]);
          expect(url.toLowerCase()).toMatch(new RegExp(`^https://.*-${release}-`));
        }
        return sha256;
      }),
    );
    expect(digests.length).toBeGreaterThanOrEqual(46);
    expect(new Set(digests).size).toBe(digests.length);
  });

  it.each(["14.2.rel1", "14.2.Rel1", "14.2", "14.2-rel1", "v14.2"])("reads %s as 14.2.rel1", (version) => {
    expect(listedArchive(version, "linux-x64").release).toBe("14.2.rel1");
  });

  it("keeps a short version on rel1 after a respin", () => {
    expect(listedArchive("15.3", "linux-x64").release).toBe("15.3.rel1");
  });

  it("gives 64-bit Windows the 32-bit build of an old release", () => {
    expect(listedArchive("13.3", "win32-x64").urls[0]).toContain("i686");
  });

  it("names the releases that a host does have", () => {
    expect(() => listedArchive("15.2", "darwin-x64")).toThrow(
      /no 15.2.rel1 toolchain for darwin-x64.*14.2.rel1, system/,
    );
  });

  it("defaults by board", () => {
    expect(choose({}).release).toBe("14.2.rel1");
    expect(choose({ board: findBoard("imx93") }).release).toBe("14.2.rel1");
    expect(choose({ board: findBoard("mimxrt700evk") }).release).toBe("15.2.rel1");
    expect(choose({ board: findBoard("rt700"), toolchain: "13.3" }).release).toBe("13.3.rel1");
  });

  it("asks only the mirror, and keeps Arm's digest", () => {
    const archive = choose({ toolchainMirror: "http://mirror.test/arm/" });
    expect(archive.urls).toEqual([
      expect.stringMatching(/^http:\/\/mirror.test\/arm\/arm-gnu-toolchain-14.2.rel1-/),
    ]);
    expect(archive.sha256).toBe(choose({}).sha256);
  });
});
