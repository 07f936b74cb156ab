await (await import("./index.js")).runAction("plan");
