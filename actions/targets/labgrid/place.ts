// A rig that is a labgrid place.
import { UserError } from "../../formats/errors.ts";
import { log } from "../../host/log.ts";
import { stopwatch } from "../../host/progress.ts";
import { parseAddress, parseCoordinator, parseProbe } from "../../settings/run.ts";
import { openSerialPort } from "../probe/serial-port.ts";
import type { Claim, Place, Rig, SerialPort } from "../rig.ts";
import { ROUTE_TABLE } from "../table.ts";
import { type LabClient, startLabClient } from "./client.ts";

type Wired = Partial<Rig> & Pick<Place, "exporter" | "sshProxy">;

async function sshOf({ ask }: LabClient, { boardHost }: Rig): Promise<Wired> {
  if (boardHost !== undefined) return {};
  const { user, host, port, proxy } = await ask("ssh", "finding the way to the board");
  return {
    boardHost: parseAddress(`${user && `${user}@`}${host.includes(":") ? `[${host}]` : host}:${port}`),
    sshProxy: proxy ?? undefined,
  };
}

async function probeOf({ ask }: LabClient, { probe }: Rig): Promise<Wired> {
  const { serial, exporter } = await ask("probe", "finding the probe", { serial: probe });
  return { probe: parseProbe(serial), exporter: exporter ?? undefined };
}

async function openConsole({ ask }: LabClient, name: string, baud?: number): Promise<SerialPort> {
  const port = await openSerialPort(await ask("open_console", "opening the console", { baud }), baud, name);
  return {
    ...port,
    close() {
      port.close();
      ask("close_console", "closing the console").catch(() => undefined);
    },
  };
}

/** What the inputs and the inventory give beats the place's own resources. */
async function wire(client: LabClient, rig: Rig, name: string, coordinator: string): Promise<Rig> {
  const { ask, lost, user } = client;
  const { hasPower, isStarting } = await ask("power_on", "switching the board on");
  const sincePowerOn = isStarting ? stopwatch() : undefined;
  const hasProbe = ROUTE_TABLE[rig.via].consoleIsSerial === true;
  const { exporter, sshProxy, ...wiring } = await (hasProbe ? probeOf : sshOf)(client, rig);
  const console =
    rig.serialPort === undefined
      ? await ask("find_console", "finding the console", { only_by_name: !hasProbe })
      : null;
  return {
    ...rig,
    ...wiring,
    name,
    serialPort: rig.serialPort ?? console ?? undefined,
    place: {
      lost,
      exporter,
      sshProxy,
      sincePowerOn,
      env: { LG_COORDINATOR: coordinator, LG_PLACE: name, LG_USERNAME: user },
      powerCycle: hasPower ? () => ask("power_cycle", "power-cycling the board") : undefined,
      openConsole: console === null ? undefined : () => openConsole(client, console, rig.baud),
    },
  };
}

export async function claimPlace(rig: Rig): Promise<Claim> {
  const coordinator = rig.labgridCoordinator ?? process.env.LG_COORDINATOR;
  if (!coordinator)
    throw new UserError('"labgrid-place" needs a coordinator. Set "labgrid-coordinator" or LG_COORDINATOR.');
  parseCoordinator(coordinator);
  const client = await startLabClient(rig.python);
  return {
    async take() {
      const wanted = rig.labgridPlace;
      const turn = await client.ask("take", "reserving the place", { coordinator, wanted });
      if ("waiting" in turn) return turn.waiting;
      log.info(`Acquired the labgrid place ${turn.place}.`);
      return wire(client, rig, turn.place, coordinator);
    },
    release: () => client.release(),
  };
}
