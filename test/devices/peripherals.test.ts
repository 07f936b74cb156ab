import { describe, expect, test } from "vitest";
import { play, wav } from "./support.ts";

const passes = (printed: string) => ({ verdict: "pass", printed });
const fails = (message: RegExp) => ({ verdict: "fail", message: expect.stringMatching(message) });

describe("timers", () => {
  test("LPIT counts its root, chains, and stops with its gate", async () => {
    expect(await play("timers.lpit")).toMatchObject(passes("us=5000 flags=3 us=10000 flags=3 moved=0"));
  });

  test("LPTMR divides the slow clock", async () => {
    expect(await play("timers.lptmr")).toMatchObject(passes("ms=1000 count=10 flag=0"));
  });

  test("TPM drives one pin and captures another", async () => {
    const stimuli = `
      TPM2_CH0: [expect high at 200us, expect low at 300us, expect low at 950us, expect high by 1050us]
      TPM2_CH1: [low, high at 1ms, low at 2600us]`;
    expect(await play("timers.tpm", stimuli)).toMatchObject(passes("captured=600 status=259"));
  });

  test("a watchdog fails the run, but for its self-test", async () => {
    expect(await play("timers.watchdog_starved")).toMatchObject({
      ...fails(/WDOG1 was not refreshed in time/),
      printed: "fed",
    });
    expect(await play("timers.watchdog_early")).toMatchObject(fails(/before its window opened/));
    expect(await play("timers.watchdog_test")).toMatchObject(passes("test=0 test=2"));
  });
});

describe("GPIO", () => {
  const button = "GPIO2_IO4: [high, low at 10ms, high at 20ms, low at 30ms]\n";

  test("edges interrupt, and outputs meet expectations", async () => {
    const led = "GPIO2_IO13: [expect low at 5ms, expect high by 11ms, expect high at 29ms, expect low]";
    expect(await play("pins.button", button + led)).toMatchObject(
      passes("before=16 ms=10 flags=16 ms=30 flags=16"),
    );
  });

  test.each([
    ["GPIO2_IO13: expect high at 9ms", /did not meet "expect high at 9ms". At 0.009 s it is low/],
    ["GPIO2_IO13: [expect high, expect low by 29ms]", /"expect low by 29ms". At 0.029 s it is high/],
    ["GPIO2_IO14: expect low", /GPIO2_IO14 did not meet "expect low". It is not driven/],
  ])("%s fails", async (led, message) => {
    expect(await play("pins.button", button + led)).toMatchObject(fails(message));
  });
});

describe("LPUART", () => {
  test("typed text comes at the baud rate, and the answer can be expected", async () => {
    const steps = String.raw`LPUART3: [expect >, type ab, wait 1ms, type c\x64\r, expect ABCD]`;
    expect(await play("uart.shout", steps)).toMatchObject(passes("start characters=15"));
    expect(await play("uart.shout", String.raw`LPUART3: [type ab\r, expect ABC]`)).toMatchObject(
      fails(/did not send 'ABC' on LPUART3. Its last output there was '>AB'/),
    );
  });

  test("a full FIFO overruns", async () => {
    expect(await play("uart.dawdle", "LPUART3: type-file text", { text: "x".repeat(20) })).toMatchObject({
      ...fails(/LPUART3 overran.* lost 3 characters from number 18/),
      printed: "start waiting=16 overrun=1",
    });
  });
});

describe("LPI2C and LPSPI", () => {
  const files = { "walk.csv": "x,y\n0.5,-1\n1,-2\n1.5,-3\n2,-4\n2.5,-5\n3,-6\n3.5,-7\n4,-8\n" };
  const sensor = (more = "") =>
    `LPI2C1: { 0x6A: { samples: walk.csv, rate: 100Hz, data: 0x28, scale: 100, fifo: 3, watermark: 2, ${more}
      enable: { 0x10: 0xF0 }, ready: { 0x1E: 1 }, count: 0x3A, overrun: { 0x3B: 64 }, interrupt: GPIO2_IO5 } }`;
  const first = "off=0 ready=1 waiting=2 overrun=0 v=50 v=-100 v=100 v=-200";

  test("I2C reaches registers in the wire's time, and nobody answers elsewhere", async () => {
    const device = "LPI2C1: { 0x6A: { registers: { 0x0F: 108 }, self-clearing: { 0x12: 1 } } }";
    expect(await play("buses.registers", device)).toMatchObject(
      passes("expander=5 absent=0 bits=29 cleared=68 id=108"),
    );
  });

  test("the EVK's accelerometer answers, and one that nobody described is no verdict", async () => {
    expect(await play("buses.identify ADDRESS=0x6A")).toMatchObject(passes("z=16384"));
    expect(await play("buses.identify ADDRESS=0x6B")).toMatchObject({
      verdict: "error",
      message: expect.stringMatching(/used LPI2C1 0x6B, where "stimuli" has nothing. Describe/),
    });
    expect(await play("buses.identify ADDRESS=0x6B", "LPI2C1: { 0x48: {} }")).toMatchObject(
      fails(/LPI2C1 0x6B/),
    );
  });

  test("a sensor's FIFO gives every sample in order", async () => {
    expect(await play("buses.sensor", sensor(), files)).toMatchObject(
      passes(`${first} ready=1 waiting=2 overrun=0 v=150 v=-300 v=200 v=-400`),
    );
  });

  test("its interrupt can be active low, and a burst can pass a tag before each sample", async () => {
    const tagged = sensor("active: low, wrap: 0x27, registers: { 0x27: 7 },");
    expect(await play("buses.tagged", tagged, files)).toMatchObject(passes("ms=20 tag=7 x=50 tag=7 x=100"));
  });

  test("firmware that is too slow for it fails, unless that is allowed", async () => {
    expect(await play("buses.sensor BUSY=45000", sensor(), files)).toMatchObject(
      fails(/FIFO of LPI2C1 0x6A overran.* lost 1 sample from number 3 on/),
    );
    expect(await play("buses.sensor BUSY=45000", sensor("lost-samples: allow,"), files)).toMatchObject(
      passes(`${first} ready=1 waiting=3 overrun=64 v=200 v=-400 v=250 v=-500`),
    );
  });

  test("SPI reaches devices by a chip select or by a pin", async () => {
    const devices =
      "LPSPI3: { PCS1: { registers: { 15: 51, 16: 52 } }, GPIO2_IO08: { registers: { 15: 99 } } }";
    expect(await play("buses.spi", devices)).toMatchObject(
      passes("us=16 written=7 id=51 next=52 other=99 nobody=0"),
    );
  });
});

describe("eDMA", () => {
  test("follows chains of descriptors, and links between channels", async () => {
    expect(await play("dma.chain")).toMatchObject(
      passes("early=0 v=1 v=2 v=3 v=4 v=4 v=3 v=2 v=1 done=1 done=1 control=2 linked=23"),
    );
  });

  test("reports a bad descriptor, and may not write Linux's memory", async () => {
    expect(await play("dma.misaligned")).toMatchObject(passes("errors=80000080"));
    expect(await play("dma.into_linux")).toMatchObject(
      fails(/DMA3 channel 0 wrote to 0x90000000. Linux owns/),
    );
  });
});

describe("audio", () => {
  const ramp = (length: number) => Int16Array.from({ length }, (_, index) => index);
  const files = { "ramp.wav": wav(ramp(1000)), "short.wav": wav(ramp(200)) };

  test("PDM gives recordings to eDMA exactly, and then silence", async () => {
    const stimuli = "PDM: { file: [short.wav, short.wav], delay: 1ms }";
    expect(await play("audio.blocks", stimuli, files)).toMatchObject(
      passes("ms=10 first=0 last=143 ms=20 first=144 last=103 ms=30 first=104 last=0"),
    );
  });

  test("its FIFO covers a pause of 7 samples, and no more", async () => {
    expect(await play("audio.blocks BUSY=470", "PDM: ramp.wav", files)).toMatchObject(
      passes("ms=10 first=0 last=159 ms=20 first=160 last=319 ms=30 first=320 last=479"),
    );
    expect(await play("audio.blocks BUSY=510", "PDM: ramp.wav", files)).toMatchObject(
      fails(/FIFO of PDM overran.* lost 1 sample from number 169 on/),
    );
  });

  test("a stereo file of 44.1 kHz is resampled, and what is too high is cut", async () => {
    const tone = (hertz: number, time: number) => 0.25 * Math.sin(2 * Math.PI * hertz * time);
    const samples = Float32Array.from({ length: 2 * 2205 }, (_, index) => {
      const time = (index >> 1) / 44_100;
      return index % 2 ? tone(700, time) + tone(12_000, time) : tone(1000, time);
    });
    const file = wav(samples, { rate: 44_100, channels: 2, bits: 32, tag: 3 });
    const { verdict, printed } = await play("audio.stereo", "PDM: tones.wav", { "tones.wav": file });
    const heard = [...printed.matchAll(/\b[lr]=(-?\d+)/g)].map(([, value]) => Number(value) / 32_768);
    expect([verdict, heard.length, printed.split(" ").at(-1)]).toEqual(["pass", 64, "errors=0"]);
    for (const [index, value] of heard.entries())
      expect(value).toBeCloseTo(tone(index % 2 ? 700 : 1000, (160 + (index >> 1)) / 16_000), 2);
  });

  test("SAI sends and receives at its bit clock's rate", async () => {
    const stereo = {
      "in.wav": wav(
        ramp(2000).map((value) => (value % 2 ? -value : value)),
        { channels: 2 },
      ),
    };
    expect(await play("audio.codec", "SAI3: in.wav", stereo)).toMatchObject(
      passes("empty=2000 underrun=1 v=158 v=-159"),
    );
    expect(await play("audio.codec BUSY=5000", "SAI3: in.wav", stereo)).toMatchObject(
      fails(/FIFO of SAI3 overran/),
    );
  });

  test("a recording that nobody hears is no pass", async () => {
    expect(await play("dma.chain", "PDM: ramp.wav", files)).toMatchObject(fails(/never heard the recording/));
  });
});

describe("an address with no model", () => {
  test.each([
    ["write ADDRESS=4", "fail", /wrote to 0x00000004, through a null pointer/],
    ["call ADDRESS=1", "fail", /jumped to 0x00000000, through a null pointer.* LR \w+ is in call/],
    ["read ADDRESS=0x20020000", "fail", /read 0x20020000, where the chip has nothing/],
    ["write ADDRESS=0x41000000", "fail", /where the chip has nothing/],
    ["read ADDRESS=0x54482004", "error", /read TMU TSR \(0x54482004\).* on a board.* stand in for it/],
    ["read ADDRESS=0x28000000", "error", /FLEXSPI's flash/],
  ])("%s is a %s", async (name, verdict, message) => {
    expect(await play(`strays.${name}`)).toMatchObject({ verdict, message: expect.stringMatching(message) });
  });

  test("a feature that a model lacks is named", async () => {
    const { verdict, message } = await play("buses.i2c_target");
    expect([verdict, message]).toEqual(["error", expect.stringContaining("LPI2C2 SCR.SEN")]);
  });

  test("a block, or the rest of one, can be stood in for", async () => {
    const run = await play(
      "strays.write_and_read ADDRESS=0x44482000",
      "TMU: { registers: { 0: 0x80000000 } }\nSRC: { registers: { 0x50: 1 } }",
    );
    expect(run).toMatchObject(passes("fixed=80000000 kept=7 cause=1 held=3 reset=0"));
  });
});
