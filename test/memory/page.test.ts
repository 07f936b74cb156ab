import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { type Browser, chromium, type Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, beforeEach, expect, it } from "vitest";
import { cli } from "../support/cli.ts";
import { fixture, scratch } from "../support/files.ts";
import { measuredBuild } from "./figures.ts";
import { reportOf, tool } from "./link.ts";

const HOSTILE = "</script><img src=x onerror=alert(1)><!--{{script}}$&";
let browser: Browser;
let page: Page;
let url: string;
let problems: string[];

beforeAll(async () => {
  const sample = fs.readFileSync(fixture("memory/sample.map"), "utf8");
  const cwd = scratch({
    "old.map": sample,
    "app.map": sample.replace(" sinl\n", () => ` ${HOSTILE}\n`).replace(/0x08000080/, "0x08000070"),
  });
  await cli(["check-memory", "--map", "app.map", "--baseline", "old.map", "--budget", "FLASH=383"], { cwd });
  url = pathToFileURL(path.join(cwd, "build/memory.html")).href;
  const executablePath = tool(
    ".",
    "sh",
    "-c",
    "command -v chromium || command -v chromium-browser || command -v google-chrome",
  ).trim();
  browser = await chromium.launch({ executablePath });
  page = await browser.newPage({ offline: true });
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => problems.push(message.text()));
  page.on("dialog", (dialog) => problems.push(dialog.message()));
  page.on("request", (request) => request.url() !== url && problems.push(request.url()));
});
beforeEach(async () => {
  problems = [];
  await page.goto(url);
});
afterEach(() => expect(problems).toEqual([]));
afterAll(() => browser?.close());

const tile = (name: string) => page.locator(`.tile[aria-label^="${name},"]`).first();
const textOf = (selector: string) => page.locator(selector).innerText();
const symbols = () => page.locator("#rows td:first-child").allTextContents();

it("shows the verdict, the memory map, and tiles in proportion", async () => {
  expect(await textOf("#verdict")).toBe("Over budget");
  expect(await textOf("#notes")).toContain("FLASH is 1 B over its budget");
  expect(await page.locator(".load-image").last().getAttribute("title")).toBe(
    ".data (load image): 16 B at 0x08000170 in FLASH",
  );
  expect(await textOf("#count")).toContain("1,728 B");
  const [flash, whole] = [
    (await tile("FLASH").boundingBox())!,
    (await page.locator("#treemap").boundingBox())!,
  ];
  expect((flash.width * flash.height) / (whole.width * whole.height)).toBeCloseTo(384 / 1728, 1);
});

it("zooms in and out, and says why a member is linked", async () => {
  await tile("C library").click({ position: { x: 6, y: 6 } });
  expect(await textOf("#path")).toBe("All memory › FLASH › C library");
  expect(await textOf("#count")).toBe("3 symbols, 160 B");
  await tile("__kernel_sin").hover();
  expect(await textOf("#detail")).toContain("main.o needs sin → libm.a(sin.o) needs __kernel_sin");
  await page.keyboard.press("Escape");
  expect(await textOf("#path")).toBe("All memory › FLASH");
});

it("searches symbols and files", async () => {
  await page.fill("#search", "UTIL init");
  expect(await textOf("#count")).toBe("2 symbols, 24 B");
  await page.fill("#search", "absent");
  expect(await textOf("#treemap")).toBe("Nothing here matches.");
});

it("shows the changes, with a hostile name as text", async () => {
  await page.click("#show-change");
  expect((await symbols()).sort()).toEqual([HOSTILE, "sin", "sinl"]);
  expect(await tile("sinl").getAttribute("aria-label")).toBe("sinl, -16 B");
  expect(await page.locator("img").count()).toBe(0);
});

it("shows the figures, the profile as bars, and the history as charts", async () => {
  expect(
    await page
      .locator("#profile, #history")
      .evaluateAll((all) => all.map((each) => each.hasAttribute("hidden"))),
  ).toEqual([true, true]);
  const outputDir = scratch();
  const first = await reportOf({ map: measuredBuild().map, commit: "first" });
  const report = await reportOf({ ...measuredBuild(), previous: first, commit: HOSTILE });
  await reportOf(
    { ...measuredBuild({ width: 2, correct: 90 }), baseline: { name: "main", report } },
    { outputDir },
  );
  const usual = url;
  await page.goto((url = pathToFileURL(path.join(outputDir, "memory.html")).href));
  url = usual;

  expect(await page.locator("#figures .grew").first().innerText()).toBe("-2 points");
  await page.getByRole("button", { name: "NPU cycles" }).click();
  expect(await page.locator(".layer").allTextContents()).toEqual([
    "features.0 Conv2D40066.7%",
    "features.2 Conv2D20033.3%+100",
  ]);
  const [longer, shorter] = await Promise.all(
    (await page.locator(".cost").all()).map((bar) => bar.boundingBox()),
  );
  expect(shorter!.width / longer!.width).toBeCloseTo(0.5, 2);

  const chart = page.locator(".chart", { hasText: "Accuracy" });
  expect([await chart.innerText(), await chart.locator("circle").count()]).toEqual([
    "Accuracy\n90% to 92%",
    2,
  ]);
  await chart.locator("svg").hover();
  expect(await chart.innerText()).toContain(`${HOSTILE}: 92%`);
  expect(await page.locator(".chart", { hasText: "FLASH" }).locator("circle").count()).toBe(3);
});

it("follows the reader's light or dark scheme", async () => {
  for (const [colorScheme, background] of [
    ["light", "rgb(255, 255, 255)"],
    ["dark", "rgb(13, 17, 23)"],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    expect(await page.evaluate("getComputedStyle(document.body).backgroundColor")).toBe(background);
  }
});
