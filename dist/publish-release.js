await (await import("./index.js")).runAction("publish-release");
