// Times the stack analysis of one ELF, in a new process as the product runs it:
//   node scripts/lib/time-stacks.ts firmware.elf
import fs from "node:fs";
import { Elf } from "../../actions/formats/elf.ts";
import { boundStacks } from "../../actions/memory/stack/bound.ts";
import { describeBound, stackTitle } from "../../actions/memory/stack/wording.ts";

const [file = "build/firmware.elf"] = process.argv.slice(2);
const elf = new Elf(fs.readFileSync(file), file);
const start = process.cpuUsage();
const stacks = boundStacks(elf);
const { user, system } = process.cpuUsage(start);
for (const stack of stacks) process.stdout.write(`${stackTitle(stack)}: ${describeBound(stack)}\n`);
process.stdout.write(`${((user + system) / 1e6).toFixed(2)} s of CPU time, on all threads\n`);
