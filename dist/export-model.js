await (await import("./index.js")).runAction("export-model");
