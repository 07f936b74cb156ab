import { encodeFrame, FrameReader } from "../formats/console-messages.ts";
import type { MessageLink, Target } from "./route.ts";

/** An app's messages over a console that can receive. The firmware asks for each, and again if it was damaged. */
export function consoleLink(uart: Pick<Target, "read"> & Required<Pick<Target, "send">>): MessageLink {
  const reader = new FrameReader();
  const received: Uint8Array[] = [];
  let lastFrame: Buffer | undefined;
  let sent = 0;
  let wanted: number | undefined;

  async function catchUp(): Promise<void> {
    const { messages, asked } = reader.read(await uart.read());
    received.push(...messages);
    wanted = asked.at(-1) ?? wanted;
    if (lastFrame && asked.at(-1) === sent - 1) await uart.send(lastFrame);
  }

  return {
    isOpen: () => catchUp().then(() => wanted !== undefined),
    receive: () => catchUp().then(() => received.splice(0)),
    async send(message) {
      await catchUp();
      if (wanted !== sent) return false;
      lastFrame = encodeFrame(message, sent++);
      await uart.send(lastFrame);
      return true;
    },
  };
}
