// What a job must hold alone. Two names for one board share at least one of these.
import fs from "node:fs";
import type { Rig } from "./rig.ts";

function portResources({ serialPort }: Rig): string[] {
  if (serialPort === undefined) return [];
  return [`port ${fs.existsSync(serialPort) ? fs.realpathSync(serialPort) : serialPort}`];
}

export function probeResources(rig: Rig): string[] {
  return [
    `probe ${rig.probe?.replace(/^0+/, "").toUpperCase() ?? `of ${rig.board.id}`}`,
    ...portResources(rig),
  ];
}

export function hostResources(rig: Rig): string[] {
  const hops = [rig.sshJump, rig.boardHost].map((hop) =>
    typeof hop === "object" ? `${hop.host.toLowerCase()}:${hop.port ?? 22}` : hop,
  );
  return [`host ${hops.filter(Boolean).join(" ")}`, ...portResources(rig)];
}
