// The CLI without a bundling step, for development. Needs Node 24, which runs TypeScript directly.
import { runCli } from "../../actions/index.ts";

await runCli();
