/** How long a server may stay silent before a transfer is given up. */
export function stallSeconds(): number {
  const seconds = Number(process.env.ET_CM33_STALL_SECONDS);
  return seconds > 0 ? Math.ceil(seconds) : 60;
}
