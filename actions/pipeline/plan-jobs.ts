import { type Board, boardReference } from "../boards/boards.ts";
import type { Config } from "../config/config-file.ts";
import { UserError } from "../formats/errors.ts";
import { requireRunContext, requireTag, type RunContext } from "../host/github/context.ts";
import { log } from "../host/log.ts";
import { isRealBoard } from "../targets/table.ts";

export const PURPOSES = ["build", "release", "hardware"] as const;

export interface MatrixSettings {
  purpose: (typeof PURPOSES)[number];
  board: Board[];
  labels: string[];
  allowForks: boolean;
  attest: boolean;
}

export interface JobMatrix {
  boards: Board[];
  /** The labels of the runner that each board is wired to. */
  labels: Record<string, string[]>;
}

/** An event that does not say where its code comes from counts as a fork's. */
function mayRunForkCode({ event, pullRequest, workflowRun }: RunContext): boolean {
  if (!event.startsWith("pull_request") && event !== "workflow_run") return false;
  const [source, target] = pullRequest
    ? [pullRequest.head.repo, pullRequest.base.repo]
    : [workflowRun?.head_repository, workflowRun?.repository];
  return !source || source.id !== target?.id;
}

function configuredBoards(config: Config | undefined): Board[] {
  const chosen = config?.shared.board as Board | undefined;
  return config?.boards.size ? [...config.boards.keys()] : chosen ? [chosen] : [];
}

function checkRelease(context: RunContext, attest: boolean): void {
  requireTag(context);
  if (context.canAttest) return;
  const cause = "GitHub attests a private repository's builds only in Enterprise Cloud";
  if (attest)
    throw new UserError(`"attest" is true, and ${cause}. Remove it, or make the repository public.`);
  log.notice(`The bundles get no provenance statement: ${cause}.`);
}

/** Decides a workflow's jobs, and stops a run that must not start before it takes a runner or a board. */
export function planJobs(
  { purpose, board, labels, allowForks, attest }: MatrixSettings,
  config: Config | undefined,
): JobMatrix {
  const context = requireRunContext("plan");
  if (purpose === "release") checkRelease(context, attest);
  if (purpose === "hardware" && !allowForks && mayRunForkCode(context)) {
    throw new UserError(
      'This pull request comes from a fork, so it does not run on your boards. Push it to a branch of this repository, or set "allow-forks" together with an "environment" that needs approval.',
    );
  }
  const suits = (each: Board): boolean => purpose !== "hardware" || isRealBoard(each);
  const emulated = board.find((each) => !suits(each));
  if (emulated)
    throw new UserError(
      `The ${emulated.id} board is an emulator, which cannot stand for hardware. Name a real board.`,
    );
  const boards = [...new Set(board.length > 0 ? board : configuredBoards(config).filter(suits))];
  if (boards.length === 0)
    throw new UserError('No board was chosen. Set "board", or list some under "boards" in et-cm33.yml.');
  const wanted = labels.length > 0 ? labels : ["self-hosted", "{board}"];
  return {
    boards,
    labels: Object.fromEntries(
      boards.map((each) => [
        boardReference(each),
        wanted.map((label) => label.replaceAll("{board}", each.id)),
      ]),
    ),
  };
}
