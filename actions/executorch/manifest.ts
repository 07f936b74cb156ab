import type { DelegateId, ExecutorchSettings } from "../settings/executorch.ts";
import type { SelectedOperator } from "./selection.ts";

export const MANIFEST_NAME = "executorch.json";
export const CMAKE_FOLDER = "lib/cmake/executorch";

/** A project whose code is in the libraries. */
export interface Component {
  name: string;
  version?: string;
  commit?: string;
  url: string;
  /** An SPDX expression. */
  license: string;
  /** Relative to the package. */
  licenseFiles: string[];
}

/** What a package holds and what it was made from. */
export interface ExecutorchManifest {
  /** The release in version.txt. */
  version: string;
  commit?: string;
  /** Every operator that the libraries register. */
  operators: SelectedOperator[];
  /** Left for the project to register. */
  customOperators: string[];
  registrySize: number;
  delegates: DelegateId[];
  /** Whether the runtime loads constants in the old layout. */
  constantBuffer: boolean;
  log: ExecutorchSettings["executorchLog"];
  flags: string[];
  /** The id of the toolchain that can link lib/lto/. Absent in packages of version 1.0.0. */
  lto?: string;
  /** File names in lib/, in link order. */
  libraries: string[];
  components: Component[];
}
