/** The codes of ExecuTorch's `Error`. */
const STATUS_WORDS: Partial<Record<number, string>> = {
  0x01: "internal error",
  0x02: "invalid state",
  0x03: "end of method",
  0x04: "already loaded",
  0x10: "not supported",
  0x11: "not implemented",
  0x12: "invalid argument",
  0x13: "invalid type",
  0x14: "operator missing",
  0x15: "kernel registry full",
  0x16: "kernel registered twice",
  0x20: "not found",
  0x21: "allocation failed",
  0x22: "access failed",
  0x23: "invalid program",
  0x24: "invalid external data",
  0x25: "out of resources",
  0x30: "delegate incompatible",
  0x31: "delegate allocation failed",
  0x32: "invalid delegate handle",
};

/** Turns "status 0x14" into "status 0x14 (operator missing)". */
export function explainStatus(text: string): string {
  return text.replace(/(?<!bus_status_error 0x\d, )\bstatus 0x([\da-f]+)\b/gi, (whole, digits: string) => {
    const words = STATUS_WORDS[parseInt(digits, 16)];
    return words === undefined ? whole : `${whole} (${words})`;
  });
}
