// All that every action needs from the toolkit. The bundler trims the package to this, which spares
// each start the loading of an HTTP client.
export {
  addPath,
  error,
  exportVariable,
  getInput,
  info,
  notice,
  setOutput,
  setSecret,
  warning,
} from "@actions/core";
