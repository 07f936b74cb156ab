// Reads the files of "stimuli" into what python/et_cm33_emulator/world/world.py takes.
import { UserError } from "../../formats/errors.ts";
import { parseWav } from "../../formats/wav.ts";
import { displayPath, readUserFile } from "../../host/files.ts";
import type { VerdictSettings } from "../../settings/run.ts";
import type { BusDevice } from "../../settings/stimuli/devices.ts";
import type { TerminalStep } from "../../settings/stimuli/steps.ts";
import type { StimuliRequest, Stimulus } from "../../settings/stimuli/stimuli.ts";
import type { Route } from "../../targets/route.ts";
import type { Image, Stimuli } from "../../targets/start.ts";
import { timeoutOf } from "../console/watch.ts";
import { sensorSamples } from "./sensor-samples.ts";

const MAX_WAV_BYTES = 32 * 1024 * 1024;
const MAX_TYPED_BYTES = 1024 * 1024;

interface Part {
  group: keyof Stimuli["world"];
  name: string;
  /** The least that it takes to play. */
  seconds: number;
  content: object;
}

const sum = (numbers: number[]): number => numbers.reduce((total, each) => total + each, 0);

function clipOf(file: string): { rate: number; channels: number; data: Uint8Array; seconds: number } {
  const { rate, channels, samples } = parseWav(
    readUserFile(file, "recording", MAX_WAV_BYTES),
    displayPath(file),
  );
  return { rate, channels, data: new Uint8Array(samples.buffer), seconds: samples.length / channels / rate };
}

function targetOf(bus: string, { key, sensor, ...device }: BusDevice): Part {
  const name = `${bus} ${key}`;
  if (!sensor) return { group: "targets", name, seconds: 0, content: { ...device, bus } };
  const { data, width } = sensorSamples(sensor);
  if (width % device.registerBytes !== 0)
    throw new UserError(
      `A sample of ${name} has ${width} bytes, which fill no whole registers. Check "format" and "register-bytes".`,
    );
  const { rate, fifo, watermark, enable, ready, overrun, count, interrupt, wrap } = sensor;
  const flags = {
    enable,
    ready,
    overrun,
    count,
    interrupt,
    isActiveLow: sensor.active === "low",
    allowsLoss: sensor["lost-samples"],
  };
  const samples = { data, width, rate, fifo, watermark, wrap, register: sensor.data, ...flags };
  return {
    group: "targets",
    name,
    seconds: data.length / width / rate,
    content: { ...device, bus, samples },
  };
}

function stepOf(step: TerminalStep): object {
  if ("wait" in step) return step;
  if ("expect" in step) return { expect: { data: step.expect } };
  return {
    type: { data: "file" in step ? readUserFile(step.file, "file to type", MAX_TYPED_BYTES) : step.type },
  };
}

function partsOf(name: string, stimulus: Stimulus): Part[] {
  switch (stimulus.kind) {
    case "recording": {
      const { files, delay, allowsLoss } = stimulus;
      const clips = files.map(clipOf);
      const seconds = delay + sum(clips.map((clip) => clip.seconds));
      return [{ group: "recordings", name, seconds, content: { clips, delay, allowsLoss } }];
    }
    case "bus":
      return stimulus.devices.map((device) => targetOf(name, device));
    case "pin": {
      const times = [...stimulus.levels, ...stimulus.expected].map(({ at = 0 }) => at);
      return [{ group: "pins", name, seconds: times.reduce((a, b) => Math.max(a, b)), content: stimulus }];
    }
    case "terminal": {
      const seconds = sum(stimulus.steps.map((step) => ("wait" in step ? step.wait : 0)));
      return [{ group: "terminals", name, seconds, content: { steps: stimulus.steps.map(stepOf) } }];
    }
    case "stand-in":
      return [{ group: "standIns", name, seconds: 0, content: stimulus }];
  }
}

/** Undefined when there are none. A run cannot pass before they have played, so they must fit in `timeout`. */
export function loadStimuli(settings: VerdictSettings): Stimuli | undefined {
  const [request, timeout] = [settings.stimuli, timeoutOf(settings)];
  const parts = Object.entries(request).flatMap(([name, stimulus]) => partsOf(name, stimulus));
  const world: Stimuli["world"] = {};
  for (const { group, name, seconds, content } of parts) {
    if (seconds >= timeout)
      throw new UserError(
        `The stimulus on ${name} lasts ${Number(seconds.toPrecision(4))} s, and "timeout" is ${timeout} s. Raise that, or shorten the stimulus.`,
      );
    (world[group] ??= []).push({ ...content, name });
  }
  return parts.length > 0 ? { world, haveExpectations: stimuliExpect(request) } : undefined;
}

/** Whether they expect something of the firmware, so that they can be all that a run is judged by. */
export function stimuliExpect(request: StimuliRequest): boolean {
  return Object.values(request).some(
    (stimulus) =>
      (stimulus.kind === "pin" && stimulus.expected.length > 0) ||
      (stimulus.kind === "terminal" && stimulus.steps.some((step) => "expect" in step)),
  );
}

/** Refuses stimuli that would not reach the firmware, as its expectations rest on them. */
export function stimuliFor(bench: {
  firmware: Image;
  route: Route;
  settings: VerdictSettings;
}): Stimuli | undefined {
  const { firmware, route, settings } = bench;
  if (Object.keys(settings.stimuli).length === 0) return undefined;
  if (!route.playsStimuli)
    throw new UserError(
      'Only the i.MX 93\'s emulator can play "stimuli". Run with "via: emulator", move them under that board in et-cm33.yml, or give this run "stimuli: none" and expectations of its own.',
    );
  if (firmware.descriptor?.program === "runner")
    throw new UserError(
      'Our runner reads no peripheral, so "stimuli" does not apply. Remove it, or build an "app".',
    );
  return loadStimuli(settings);
}
