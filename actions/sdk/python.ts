import { providePythonEnvironment, type PythonEnvironment, type PythonSettings } from "../host/python.ts";

/**
 * What the SDK's CMake files import (jsonschema, pykwalify, PyYAML) and what those need. West is
 * left out: the build treats it as optional, and with it would read any workspace around the SDK.
 */
export const SDK_PYTHON_PACKAGES = [
  "attrs==26.1.0",
  "jsonschema==4.26.0",
  "jsonschema-specifications==2025.9.1",
  "packaging==26.4",
  "pykwalify==1.8.0",
  "python-dateutil==2.9.0.post0",
  "pyyaml==6.0.5",
  "referencing==0.37.0",
  "rpds-py==0.30.0",
  "ruamel-yaml==0.19.1",
  "six==1.17.0",
  "typing-extensions==4.16.0",
];

/** The environment whose bin folder is MCUX_VENV_PATH. */
export function provideSdkPython(settings: PythonSettings): Promise<PythonEnvironment> {
  return providePythonEnvironment(
    {
      kind: "sdk-python",
      label: "the SDK's Python packages",
      installs: [["--no-deps", "--only-binary=:all:", ...SDK_PYTHON_PACKAGES]],
    },
    settings,
  );
}
