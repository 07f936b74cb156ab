// Small CMake projects, as users write them.
import { LINKER_SCRIPT } from "../sdk/upstream.ts";

export const MAIN = `const char* volatile name = __FILE__;
void Reset_Handler(void) { for (;;) (void)name; }
`;

/** Shaped like the i.MX 93 tutorial's: presets in two files, and the SDK through the environment. */
export const sdkProject = {
  "CMakeLists.txt": `cmake_minimum_required(VERSION 3.22)
project(app C)
add_executable(app.elf main.c)
target_compile_options(app.elf PRIVATE -mcpu=cortex-m33 -g)
target_link_options(app.elf PRIVATE -mcpu=cortex-m33 -nostdlib "-T\${SdkRootDirPath}/${LINKER_SCRIPT}" "SHELL:-Xlinker -Map=output.map")
add_custom_command(TARGET app.elf POST_BUILD COMMAND sh -c "test \\"$FLAVOUR\\" = \${CMAKE_BUILD_TYPE}-x" VERBATIM)
`,
  "main.c": MAIN,
  "CMakePresets.json": JSON.stringify({
    version: 4,
    include: ["base.json"],
    configurePresets: ["debug", "release"].map((name) => ({
      name,
      inherits: "base",
      cacheVariables: { CMAKE_BUILD_TYPE: name },
    })),
  }),
  "base.json": JSON.stringify({
    version: 4,
    configurePresets: [
      {
        name: "base",
        hidden: true,
        generator: "Ninja",
        binaryDir: "${sourceDir}/${presetName}",
        toolchainFile: "$env{SdkRootDirPath}/mcuxsdk/cmake/toolchain/armgcc.cmake",
        cacheVariables: { SdkRootDirPath: "$env{SdkRootDirPath}/mcuxsdk" },
        environment: { FLAVOUR: "${presetName}-$env{SUFFIX}", SUFFIX: "x" },
      },
    ],
  }),
};
