await (await import("./index.js")).runAction("download-artifact");
