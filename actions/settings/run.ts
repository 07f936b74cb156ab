import { UserError } from "../formats/errors.ts";
import { parseSeconds } from "../formats/units.ts";
import {
  choice,
  count,
  decimal,
  file,
  type Input,
  listOf,
  parsePath,
  program,
  seconds,
  secret,
  settings,
  single,
  text,
  toggle,
  type Values,
} from "./input.ts";
import { messagesInput } from "./messages.ts";
import { patterns } from "./patterns.ts";
import { emulatorSettings, ROUTES } from "./routes.ts";
import { stimuliInput } from "./stimuli/stimuli.ts";
import { accuracySettings } from "./test-set.ts";

export interface SshAddress {
  user?: string;
  host: string;
  port?: number;
}

/** The strict alphabet keeps an address from becoming an ssh option or a shell word. */
export function parseAddress(address: string): SshAddress {
  const [, user, name, ipv6, port] =
    /^(?:ssh:\/\/)?(?:(\w[\w.-]*)@)?(?:(\w[\w.-]*)|\[([\da-f:]+)\])(?::(\d{1,5}))?\/?$/i.exec(address) ?? [];
  const host = name ?? ipv6;
  if (host === undefined || Number(port) > 65_535) {
    throw new UserError(
      `"${address}" is not an SSH address. Write host, user@host or user@host:port, with an IPv6 address in brackets.`,
    );
  }
  return { user, host, port: port === undefined ? undefined : Number(port) };
}

export function parseProbe(serial: string): string {
  if (!/^\w[\w.:-]*$/.test(serial))
    throw new UserError(`"${serial}" is not a probe's serial number, which has only letters and digits.`);
  return serial;
}

/** A place's name, or the tags that it must have. */
function parsePlace(text: string): string | Record<string, string> {
  if (/^[^\s=]+$/.test(text)) return text;
  const tags = text
    .replace(/\s*=\s*/g, "=")
    .split(/[\s,]+/)
    .filter(Boolean)
    .map((tag) => tag.split("="));
  if (
    tags.every((tag) => tag.length === 2 && !tag.includes("")) &&
    new Set(tags.map(([key]) => key)).size === tags.length
  )
    return Object.fromEntries(tags) as Record<string, string>;
  throw new UserError(
    `"${text}" is neither a place's name nor tags, each once, such as "board=imx93 rack=2".`,
  );
}

export function parseCoordinator(address: string): string {
  const [, port = "20408"] = /^(?:\w[\w.-]*|\[[\da-f:]+\])(?::(\d+))?$/i.exec(address) ?? ["", "0"];
  if (Number(port) > 0 && Number(port) <= 65_535) return address;
  throw new UserError(
    `"${address}" is not a coordinator's address. Write host or host:port. It must run labgrid 25 or later, which has no "ws://".`,
  );
}

export type TensorSource = { numbers: string } | { file: string };

function parseTensorSource(item: string, base: string): TensorSource {
  return /^[-+\d\s.,[\]e]+$/i.test(item) && /\d/.test(item)
    ? { numbers: item }
    : { file: parsePath(item, base) };
}

function parseTimeout(duration: string): number {
  const value = parseSeconds(duration);
  if (value === 0 || value > 86_400) throw new UserError(`"${duration}" is not between 1ms and 24h.`);
  return value;
}

/** Stays unset when it is not given, so that the inventory can supply it. */
function optionalToggle(description: string): Input<boolean | undefined> {
  return { ...toggle(description, false), fallback: undefined };
}

/** How one board is connected. These are also the keys of an entry in the inventory. */
export const wiringSettings = settings({
  via: choice("How the firmware is loaded. Default: the board's first way.", ROUTES),
  boardHost: single(
    "The board's Linux, as `user@host:port` for SSH, or `local` when the job runs on the board.",
    (address) => (address.toLowerCase() === "local" ? ("local" as const) : parseAddress(address)),
  ),
  sshJump: single("A jump host on the way to the board, as `user@host:port`.", parseAddress),
  sshKnownHosts: listOf(
    "The host keys of the board and the jump host: `known_hosts` lines, or a file of them. Default: the CI machine's own.",
    (item, base): { line: string } | { file: string } =>
      /\s(ssh|ecdsa|sk)-\S+\s+AAAA/.test(` ${item}`) ? { line: item } : { file: parsePath(item, base) },
  ),
  boardSudo: optionalToggle("Use `sudo` on the board, for a user who is not root."),
  modelPreloaded: optionalToggle("U-Boot has put the model in DDR: verify it, and do not write it."),
  probe: single("The debug probe's serial number. Needed when several are plugged in.", parseProbe),
  probeTool: program("The path of `JLinkExe`, `LinkServer` or `pyocd`, when it is not on PATH."),
  serialPort: file(
    "The firmware's UART, such as `/dev/serial/by-id/...`. Without it the verdict is `flashed`.",
  ),
  baud: count("The UART's speed. Default: 115200."),
  flashTimeout: single("How long the probe may take to flash. Default: 5 minutes.", parseTimeout),
  powerCycle: text("A shell command that power-cycles the board before a retry."),
  labgridPlace: single(
    "A labgrid place to run on: its name, or tags such as `board=imx93 rack=2` for any free one. Its resources give the wiring.",
    parsePlace,
  ),
  labgridCoordinator: single(
    "labgrid's coordinator, as `host:port`. Default: `LG_COORDINATOR`.",
    parseCoordinator,
  ),
});

export const rigSettings = {
  ...wiringSettings,
  ...settings({
    rig: {
      ...text("The board to use, by its name in the inventory. Default: any free one of the right kind."),
      variable: "ET_CM33_RIG",
    },
    inventory: {
      ...file(
        "The file that lists this machine's boards. Default: `~/.config/et-cm33/inventory.yml`, or `/etc/et-cm33/inventory.yml`.",
      ),
      variable: "ET_CM33_INVENTORY",
    },
    sshKey: secret(
      "The private key for the board and the jump host. Default: the CI machine's own.",
      "ET_CM33_SSH_KEY",
    ),
    lockTimeout: seconds("How long to wait for a board that another job holds. Default: 10 minutes."),
  }),
};

export const verdictSettings = settings({
  timeout: single(
    "How long the firmware has to reach a verdict, or to answer a batch of samples. Default: 60 seconds.",
    parseTimeout,
  ),
  input: listOf(
    "The model's inputs in order, each a `.npy`, `.json`, `.txt` or raw file, or numbers. Default: the exported reference inputs, or ones.",
    parseTensorSource,
  ),
  expectedOutput: listOf(
    "The outputs to expect in order, given like `input`. Default: the exported reference outputs.",
    parseTensorSource,
  ),
  tolerance: decimal(
    "How far an output may be from the expected value. Default: the exported reference's, or 0.00001 for float32 and 0 for integers.",
  ),
  relativeTolerance: decimal(
    "A share of the expected value that is added to `tolerance`. Default: 0 when `tolerance` is given; else the exported reference's, or 0.0001 for float32.",
  ),
  ...accuracySettings,
  expect: patterns("What the console must show."),
  reject: patterns("What the console must not show."),
  expectProfile: choice("Ready `expect` and `reject` patterns for published firmware.", [
    "tutorial",
    "cifarnet",
  ]),
  messages: messagesInput,
  stimuli: stimuliInput,
  retries: count(
    "How often to try again after an `error`. Default: 1 with `power-cycle` or a place's power, or else 0.",
  ),
});

export const runSettings = {
  ...settings({ run: toggle("Run the firmware, on an emulator or on a board that is attached.", true) }),
  ...rigSettings,
  ...verdictSettings,
  ...emulatorSettings,
};

export type Wiring = Values<typeof wiringSettings>;
export type RigSettings = Values<typeof rigSettings>;
export type VerdictSettings = Values<typeof verdictSettings>;
