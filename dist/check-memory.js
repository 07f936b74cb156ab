await (await import("./index.js")).runAction("check-memory");
