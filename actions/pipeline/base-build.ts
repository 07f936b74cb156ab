// Builds another commit of this firmware in a scratch folder, to compare with.
import fs from "node:fs";
import path from "node:path";
import { parseDocument } from "yaml";
import type { Board } from "../boards/boards.ts";
import { FIGURES, findFigure } from "../figures/table.ts";
import { readBuildRecord } from "../firmware/build-record.ts";
import { UserError } from "../formats/errors.ts";
import { decodeText } from "../formats/text.ts";
import { provide } from "../host/cache/store.ts";
import { displayPath, isInside, withScratchFolder, writeFileAtomically } from "../host/files.ts";
import { askGit, repositoryRoot, resolveRevision } from "../host/github/checkout.ts";
import { copyCommit } from "../host/github/commit-copy.ts";
import { runOwnAction } from "../host/github/own-action.ts";
import { sha256, sha256OfFile } from "../host/hash.ts";
import { productVersion } from "../host/product.ts";
import { withProgress } from "../host/progress.ts";
import type { BaseSource } from "../pull-request/baseline.ts";
import type { BuiltBase } from "../pull-request/find-baseline.ts";
import { shortCommit } from "../pull-request/names.ts";
import { configName } from "../pull-request/origin.ts";
import { type MemoryReport, parseMemoryReport, REPORT_FILE } from "../report/document.ts";
import type { AllSettings } from "../settings/all.ts";
import { isRevision, NO_BASELINE } from "../settings/baseline.ts";
import { limitsChange } from "../settings/budgets.ts";
import { budgetsOf } from "../settings/limits.ts";
import { outputFolder } from "../settings/output-folder.ts";
import { isAttached } from "../targets/rigs/choose.ts";
import { isRealBoard, ROUTE_TABLE } from "../targets/table.ts";
import {
  inputsAt,
  inputsOfMachine,
  isTracked,
  portableInputs,
  projectFolder,
  secretInputs,
  sourcesOf,
  type TypedInputs,
} from "./base-inputs.ts";

type Settings = AllSettings & { board: Board };

/** What the pipeline was started with. */
export interface Invocation {
  typed: TypedInputs;
  /** The configuration file that was read. */
  config?: string;
}

interface Project {
  settings: Settings;
  root: string;
  config: string | undefined;
  inputs: Record<string, string>;
}

/** Leaves the cache entry unwritten: the outcome is a failure, or a report that a second try may better. */
class NotKept extends Error {
  readonly outcome: BuiltBase;

  constructor(outcome: BuiltBase) {
    super();
    this.outcome = outcome;
  }
}

/** A model from a training job is in no commit. With today's in its place, its growth would pass unseen. */
async function whyNotInGit(
  { settings, root, config }: Project,
  isCommitted: boolean,
): Promise<string | undefined> {
  for (const file of [config ?? [], sourcesOf(settings)].flat()) {
    const args = ["--literal-pathspecs", "status", "--porcelain", "--", file];
    // A project's folder may be the whole checkout, with the build in it.
    const isEdited = async (): Promise<boolean> =>
      !isInside(file, outputFolder(settings)) &&
      file !== projectFolder(settings) &&
      Boolean(await askGit(args, root));
    if (!isInside(root, file) || (isCommitted && (!(await isTracked(root, file)) || (await isEdited()))))
      return `It cannot be built here, as ${displayPath(file)} does not come from git alone.`;
  }
  return undefined;
}

function listsBoard(config: string, { id, aliases }: Board): boolean {
  const { boards } = (parseDocument(decodeText(fs.readFileSync(config)), { merge: true }).toJS() ?? {}) as {
    boards?: object | null;
  };
  return Object.keys(boards ?? {}).some((name) =>
    [id.toLowerCase(), ...aliases].includes(path.basename(name).toLowerCase()),
  );
}

/** The base's run must not leave its firmware on the user's board. */
function usesRealBoard(settings: Settings): boolean {
  const { via, board } = settings;
  return via ? !ROUTE_TABLE[via].isEmulator : isRealBoard(board) && isAttached(board, settings);
}

function limitsChangeOfRun(settings: Settings): boolean {
  const figures = budgetsOf(settings, true).flatMap(
    (budget) => (limitsChange(budget) && findFigure(budget.name)) || [],
  );
  return settings.run && figures.some((name) => ["run", "board"].includes(FIGURES[name].source));
}

function readReport(folder: string): MemoryReport {
  return parseMemoryReport(fs.readFileSync(path.join(folder, REPORT_FILE)), "The base's report");
}

async function buildInto(
  folder: string,
  project: Project,
  commit: string,
  extra: Record<string, string>,
): Promise<void> {
  const { settings, root, config } = project;
  await withScratchFolder(async (scratch) => {
    const [copy, output] = [path.join(scratch, path.basename(root)), path.join(scratch, ".output")];
    const inCopy = (file: string): string => path.join(copy, path.relative(root, file));
    const url = await askGit(["remote", "get-url", "origin"], root);
    await copyCommit(
      { checkout: root, url, token: settings.checkoutToken ?? settings.githubToken },
      commit,
      copy,
    );

    // The change that adopts et-cm33, or adds this board, is the first to say how to build it.
    const isAdopted =
      config !== undefined &&
      (!fs.existsSync(inCopy(config)) ||
        (listsBoard(config, settings.board) && !listsBoard(inCopy(config), settings.board)));
    if (isAdopted) writeFileAtomically(inCopy(config), fs.readFileSync(config));
    fs.mkdirSync(inCopy(process.cwd()), { recursive: true });
    const { exitCode, error } = await runOwnAction("pipeline", {
      cwd: inCopy(process.cwd()),
      env: { GITHUB_WORKSPACE: copy, PYTHONPATH: process.env.PYTHONPATH?.replaceAll(root, () => copy) },
      inputs: {
        ...inputsAt(copy, project.inputs),
        ...extra,
        ...secretInputs(settings),
        baseline: NO_BASELINE,
        "output-dir": output,
        cache: String(settings.cache),
        fresh: "false",
      },
    });
    // A base that breaks a limit has still been measured.
    const report = fs.existsSync(path.join(output, REPORT_FILE)) ? readReport(output) : undefined;
    if (!report?.regions.length && (exitCode !== 0 || !report)) {
      const isNew = sourcesOf(settings).some((file) => !fs.existsSync(inCopy(file)));
      throw new NotKept({ isNew, failure: `It does not build: ${error.replaceAll(copy + path.sep, "")}` });
    }
    if (exitCode !== 0 && exitCode !== 1) throw new NotKept({ report });
    fs.copyFileSync(path.join(output, REPORT_FILE), path.join(folder, REPORT_FILE));
  });
}

async function buildBase(project: Project, commit: string, isCommitted: boolean): Promise<BuiltBase> {
  const { settings, root, config, inputs } = project;
  const failure = await whyNotInGit(project, isCommitted);
  if (failure !== undefined) return { failure };
  if (usesRealBoard(settings) && limitsChangeOfRun(settings))
    return { failure: "Its run cannot be measured here, as that would replace the firmware on the board." };
  const extra = {
    ...(await inputsOfMachine(settings, root)),
    ...(usesRealBoard(settings) && { run: "false" }),
  };
  const { toolchain, components } = readBuildRecord(outputFolder(settings));
  const files = Object.values(extra).filter((file) => fs.statSync(file, { throwIfNoEntry: false })?.isFile());
  const label = `the base, ${shortCommit(commit)}`;
  try {
    const entry = await provide(
      {
        kind: "baseline",
        label: `The report of ${label}`,
        key: {
          commit,
          inputs: [inputs, extra, files.map(sha256OfFile), path.relative(root, process.cwd())],
          "et-cm33.yml": config && sha256OfFile(config),
          tools: [productVersion(), toolchain, components],
        },
        build: (folder) => withProgress(`Building ${label}`, () => buildInto(folder, project, commit, extra)),
      },
      settings,
    );
    return { report: readReport(entry.path) };
  } catch (error) {
    if (error instanceof NotKept) return error.outcome;
    if (error instanceof UserError) return { failure: error.message };
    throw error;
  }
}

/** How this pipeline gets its base. A `baseline` that is neither a file nor a revision is refused at once. */
export async function openBase(
  settings: Settings,
  { typed, config }: Invocation = { typed: () => undefined },
): Promise<BaseSource> {
  const checkout = await repositoryRoot();
  const root = checkout ?? process.cwd();
  const project = { settings, root, config, inputs: portableInputs(settings, typed, root) };
  const named = isRevision(settings.baseline) ? await resolveRevision(settings.baseline) : undefined;
  return {
    named,
    origin: {
      config: configName(config, root),
      inputs: sha256(JSON.stringify(project.inputs)),
      release: productVersion(),
    },
    build: (commit) =>
      checkout === undefined
        ? Promise.resolve({
            failure:
              "It cannot be built here, as this is no git checkout. Install git before actions/checkout.",
          })
        : buildBase(project, commit, named === undefined),
  };
}
