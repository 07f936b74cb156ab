// A small stand-in for NXP's repositories, and a git server for them.
import { execFileSync, spawn } from "node:child_process";
import fs from "node:fs";
import type http from "node:http";
import path from "node:path";
import { scratch } from "../support/files.ts";
import { serve } from "../support/http.ts";

export const LINKER_SCRIPT = "devices/i.MX/i.MX93/MIMX9352/gcc/MIMX9352xxxxM_ram.ld";
export const LOG_HEADER = "middleware/eiq/ethos-u-core-software/core_driver/src/ethosu_log.h";

export const linkerScript = `ENTRY(Reset_Handler)
MEMORY
{
  m_interrupts (RX) : ORIGIN = 0x0FFE0000, LENGTH = 0x478
  m_text (RX) : ORIGIN = 0x0FFE0478, LENGTH = 0x1FB88
  m_data (RW) : ORIGIN = 0x20003000, LENGTH = 0x1B000
}
SECTIONS
{
  .text : { *(.text*) *(.rodata*) } > m_text
  __etext = ALIGN(4);
  .data : AT(__etext)
  {
    __data_start__ = .;
    *(.data*) /* a comment with a } and *(.got) in it */
    __data_end__ = .;
  } > m_data
}
`;

export const logHeader = `#ifndef LOG_H
#define LOG_H
${["ERR", "WARN", "INFO", "DEBUG"].map((level) => `#if 1\n#define LOG_${level}(f, ...) uart(f)\n#else\n#define LOG_${level}(f, ...)\n#endif`).join("\n")}
#endif
`;

const toolchainFile = `set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER "$ENV{ARMGCC_DIR}/bin/arm-none-eabi-gcc")
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
`;

type Content = string | { link: string } | { commit: string };

/** Adds a commit with just these files to a bare repository, and returns its id. */
export function commitTo(repository: string, files: Record<string, Content>, ref = "refs/heads/main") {
  const git = (args: string[], input?: string) =>
    execFileSync("git", ["-C", repository, ...args], { input, encoding: "utf8" });
  if (!fs.existsSync(repository)) {
    fs.mkdirSync(repository, { recursive: true });
    git(["init", "-q", "--bare", "--template="]);
  }
  const data = (text: string) => `data ${Buffer.byteLength(text)}\n${text}\n`;
  const entries = Object.entries(files).map(([name, content]) => {
    if (typeof content === "string") return `M 644 inline ${name}\n${data(content)}`;
    return "link" in content
      ? `M 120000 inline ${name}\n${data(content.link)}`
      : `M 160000 ${content.commit} ${name}\n`;
  });
  const header = `commit ${ref}\nmark :1\ncommitter test <test@example.com> 0 +0000\n${data("test")}`;
  return git(["fast-import", "--quiet", "--force"], `${header}${entries.join("")}\nget-mark :1\n`).trim();
}

const PROJECTS: Record<string, [path: string, files: Record<string, string>]> = {
  core: [
    "mcuxsdk/",
    {
      "COPYING-BSD-3": "licence",
      MCUX_VERSION: "CURRENT_YEAR = 25\nVERSION_MAJOR = 09\nVERSION_MINOR = 00\n",
      "cmake/toolchain/armgcc.cmake": toolchainFile,
      "drivers/lpuart/fsl_lpuart.c": "uart",
      "drivers/lpuart/doxygen/uart.dox": "docs",
      "drivers/dsc_pwm/fsl_pwm.c": "another chip",
      "drivers/dsc_pwm/Kconfig": "read by every build",
      "scripts/guigenerator/big.rb": "large",
      "brand-new/needed.cmake": "a later release's folder",
    },
  ],
  CMSIS: ["mcuxsdk/arch/arm/CMSIS", { "Core/Include/core_cm33.h": "core" }],
  "mcu-sdk-components": ["mcuxsdk/components", { "uart/uart.c": "one\ntwo\nthree\n" }],
  "mcu-sdk-examples": [
    "mcuxsdk/examples",
    {
      "_boards/mcimx93evk/variable.cmake": "imx93",
      "_boards/mimxrt700evk/board.c": "rt700",
      "_boards/frdmk22f/board.c": "foreign",
      "_boards/_shared/new.c": "shared",
      "usb_examples/main.c": "usb",
      "usb_examples/Kconfig.shared": "a board's Kconfig may read it",
    },
  ],
  "mcux-devices-imx": [
    "mcuxsdk/devices/i.MX",
    { "i.MX93/MIMX9352/gcc/MIMX9352xxxxM_ram.ld": linkerScript, "i.MX95/x.h": "foreign", "shared.cmake": "" },
  ],
  "mcux-devices-rt": ["mcuxsdk/devices/RT", { "RT700/MIMXRT798S/x.h": "rt700", "RT1170/x.h": "foreign" }],
  "mcux-sdk-middleware-eiq": [
    "mcuxsdk/middleware/eiq",
    {
      "CMakeLists.txt": "mcux_add_cmakelists(${SdkRootDirPath}/middleware/eiq/mpp)\n",
      "ethos-u-core-software/core_driver/src/ethosu_driver.c": "driver",
      "ethos-u-core-software/core_driver/src/ethosu_log.h": logHeader,
    },
  ],
  mpp: ["mcuxsdk/middleware/eiq/mpp", { "CMakeLists.txt": "the real one" }],
  tfm: [
    "mcuxsdk/middleware/tfm/tf-m",
    { "platform/ext/common/syscalls_stub.c": "stub", "secure/big.c": "large" },
  ],
  "freertos-kernel": ["mcuxsdk/rtos/freertos/freertos-kernel", { "tasks.c": "tasks" }],
};

/** A folder for `git-mirror`. The project "secret" is inactive, and has no repository. */
export function makeUpstream() {
  const mirror = scratch();
  const repository = (name: string) => path.join(mirror, "nxp-mcuxpresso", name);
  const projects = Object.entries(PROJECTS).map(([name, [path, files]]) => ({
    name,
    path,
    revision: commitTo(repository(name), files),
  }));
  const remotes = [{ name: "nxp", "url-base": "https://github.com/nxp-mcuxpresso" }];
  /** Tags a release, with these projects added or replaced. */
  const release = (
    ref: string,
    changed: Record<string, unknown>[] = [],
    files: Record<string, string> = {},
  ) => {
    const kept = projects.filter(({ name }) => !changed.some((project) => project.name === name));
    const secret = { name: "secret", path: "mcuxsdk/middleware/secret", groups: ["private"] };
    const manifest = { remotes, defaults: { remote: "nxp" }, projects: [...kept, ...changed, secret] };
    const top = { manifest: { "group-filter": ["-private"], self: { import: "submanifests/" } } };
    const all = {
      "west.yml": JSON.stringify(top),
      "submanifests/all.yml": JSON.stringify({ manifest }),
      ...files,
    };
    return commitTo(repository("mcuxsdk-manifests"), all, ref);
  };
  release("refs/tags/v25.09.00");
  release("refs/tags/v26.06.00-LTS", [], { "boards/mcimx93evk.yml": "repo_list: [core, mpp, secret]" });
  return { mirror, repository, release };
}

/** Serves a mirror as GitHub would. `intercept` may answer a request itself, and then returns true. */
export function serveGit(mirror: string, intercept?: (...args: Parameters<http.RequestListener>) => boolean) {
  return serve((request, response) => {
    if (intercept?.(request, response)) return;
    const url = new URL(request.url!, "http://localhost");
    const backend = spawn("git", ["-c", "uploadpack.allowFilter=true", "http-backend"], {
      env: {
        PATH: process.env.PATH,
        GIT_PROJECT_ROOT: mirror,
        GIT_HTTP_EXPORT_ALL: "1",
        PATH_INFO: url.pathname,
        QUERY_STRING: url.search.slice(1),
        REQUEST_METHOD: request.method,
        CONTENT_TYPE: request.headers["content-type"],
        HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
        GIT_PROTOCOL: request.headers["git-protocol"] as string,
      },
      stdio: ["pipe", "pipe", "ignore"],
    });
    request.pipe(backend.stdin.on("error", () => undefined));
    void backend.stdout.toArray().then((chunks) => {
      const output = Buffer.concat(chunks);
      const end = output.indexOf("\r\n\r\n");
      const { Status = "200", ...headers } = Object.fromEntries(
        output
          .toString("latin1", 0, end)
          .split("\r\n")
          .map((line) => line.split(": ")),
      );
      response.writeHead(parseInt(Status), headers).end(output.subarray(end + 4));
    });
  });
}
