await (await import("./index.js")).runAction("setup-toolchain");
