await (await import("./index.js")).runAction("pipeline");
