import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseBoots } from "../../actions/formats/console-records.ts";
import { parseDescriptor } from "../../actions/formats/descriptor.ts";
import { decodeReply, encodeRequest } from "../../actions/formats/mailbox.ts";

const seeded = { seed: 33, numRuns: 300 };

// What bring-up printed on QEMU.
const OUTPUT = `et-cm33 boot console=1 build=8351e00b0939d0c2 board=qemu
et-cm33 run id=none
Bring-up: if you can read this, the console works.
et-cm33 check name=data result=pass
et-cm33 check name=bss result=pass
et-cm33 check name=constructors result=pass
et-cm33 check name=ram result=pass
et-cm33 check name=fpu result=pass
et-cm33 check name=timer result=pass
et-cm33 pool name=stack used=412 size=8192
et-cm33 verdict result=pass build=8351e00b0939d0c2 run=none model=none sum=3e9ae9af
`;
const intact = (output: string) => parseBoots(output).map((boot) => boot.intact);

describe("console records", () => {
  test("survive CRLF, noise at reset and other lines", () => {
    expect(intact(`\xff\0et-cm33 che${OUTPUT.replace("works.", "fails.").replaceAll("\n", "\r\n")}`)).toEqual(
      [true],
    );
  });

  test("keep a start that died apart from the one before it", () => {
    expect(intact(OUTPUT + OUTPUT.slice(0, 200))).toEqual([true, false]);
  });

  test("have no verdict until its line is whole", () => {
    expect(parseBoots(OUTPUT.slice(0, -1))[0].verdict).toBeUndefined();
  });

  test("are not intact with any one character of a record lost", () => {
    const log = [OUTPUT.indexOf("Bring-up"), OUTPUT.indexOf("works.") + 6];
    for (let at = 0; at < OUTPUT.length; at++) {
      if (at < log[0] || at >= log[1])
        expect(intact(OUTPUT.slice(0, at) + OUTPUT.slice(at + 1))).not.toContain(true);
    }
  });
});

describe("the mailbox", () => {
  const runId = "0123456789abcdef";
  const tensors = fc.array(fc.uint8Array({ maxLength: 40 }), { maxLength: 4 });
  // A reply has the layout of a request.
  const replyOf = (inputs: Uint8Array[]) => encodeRequest({ runId, inputs }).fill("ETRP", 0, 4);

  test("carries tensors of any length", () => {
    fc.assert(
      fc.property(tensors, (inputs) => {
        const outputs = inputs.map((data) => ({ dtype: 0, data: Buffer.from(data) }));
        expect(decodeReply(Buffer.concat([replyOf(inputs), Buffer.from("more memory")]))).toEqual({
          runId,
          outputs,
        });
      }),
      seeded,
    );
  });

  test("refuses a reply with a changed bit, a cut one, and an unanswered request", () => {
    fc.assert(
      fc.property(tensors, fc.nat(), fc.nat(7), (inputs, position, bit) => {
        const reply = replyOf(inputs);
        expect(decodeReply(reply.subarray(0, position % reply.length))).toHaveProperty("problem");
        reply[position % reply.length] ^= 1 << bit;
        expect(decodeReply(reply)).toHaveProperty("problem");
      }),
      seeded,
    );
    expect(decodeReply(encodeRequest({ runId }))).toHaveProperty("problem");
  });
});

test.each([
  ['{"descriptorVersion":2}', "Upgrade et-cm33"],
  ['{"descriptorVersion":1}', "damaged"],
  ["\0\xff", "damaged"],
])("the descriptor %j is refused", (text, words) => {
  expect(() => parseDescriptor(Buffer.from(text))).toThrow(words);
});
