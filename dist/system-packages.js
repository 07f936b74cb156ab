await (await import("./index.js")).runAction("system-packages");
