import path from "node:path";
import * as z from "zod";
import { type Board, boardPath, readBoardFile } from "../boards/boards.ts";

const list = (description: string): z.ZodDefault<z.ZodArray<z.ZodString>> =>
  z.array(z.string()).default([]).describe(description);

/** A board's sdk.json. Paths and globs are relative to the SDK's root, which for NXP's is mcuxsdk/. */
export const profileSchema = z
  .strictObject({
    folder: z.string().optional().describe("The SDK is this folder, relative to the board's."),
    git: z.string().optional().describe("The SDK is this git repository, at `version`."),
    board: z
      .string()
      .optional()
      .describe("The SDK is NXP's MCUXpresso SDK, and this is the board's name in it."),
    version: z.string().optional().describe("A tag, branch or commit."),
    oldest: z
      .strictObject({ version: z.string(), reason: z.string() })
      .optional()
      .describe("The first release that will do, and what earlier ones lack."),
    rootVariable: z
      .enum(["parent", "mcuxsdk"])
      .default("mcuxsdk")
      .describe("What SdkRootDirPath names in the board's published guide."),
    projects: list("The west projects to fetch whole."),
    paths: list("Files or folders to fetch whatever else says."),
    foreign: list('Belongs to other boards and devices, so it is never fetched. "!" takes a path back.'),
    unused: list("Left out of the minimal scope too."),
    requires: z
      .record(z.string(), z.string())
      .default({})
      .describe("Files that prove the SDK usable, and what each stands for."),
    npuRequires: z
      .record(z.string(), z.string())
      .default({})
      .describe("The same, for firmware that uses the NPU."),
    variables: z
      .record(z.string(), z.string())
      .default({})
      .describe("CMake variables for a project without presets."),
    variablesIfPresent: z
      .record(z.string(), z.record(z.string(), z.string()))
      .default({})
      .describe("Variables that only the releases with a certain file insist on, with or without presets."),
    patches: list("The built-in patches that apply-patches applies when it is given none."),
  })
  .superRefine(({ folder, git, board, version }, context) => {
    const refuse = (key: string, message: string): void => {
      context.addIssue({ code: "custom", path: [key], message });
    };
    if ((folder ?? git ?? board) === undefined)
      refuse("folder", 'Say where the SDK is, with "folder", "git" or "board".');
    else if (folder !== undefined && git !== undefined)
      refuse("git", '"folder" names the SDK too. Keep one.');
    else if (folder === undefined && version === undefined)
      refuse("version", "Give a tag, a branch or a commit.");
  });

/** Here `folder`, and a `git` that is a path, are absolute. */
export type SdkProfile = z.output<typeof profileSchema> & { board: string; version: string };

/** Undefined for a board that needs no SDK. */
export function sdkProfile(board: Board): SdkProfile | undefined {
  const profile = readBoardFile(board, "sdk.json", profileSchema);
  if (!profile) return undefined;
  const { folder, git, version = "unknown" } = profile;
  const resolve = (name: string): string => path.resolve(boardPath(board, "sdk.json") ?? "", "..", name);
  return {
    ...profile,
    board: profile.board ?? board.id,
    version,
    folder: folder === undefined ? undefined : resolve(folder),
    git: git?.startsWith(".") ? resolve(git) : git,
  };
}

/** Whether the board says where its SDK is, which may then have any layout. */
export function namesOwnSdk(profile: SdkProfile | undefined): boolean {
  return (profile?.folder ?? profile?.git) !== undefined;
}
