await (await import("./index.js")).runAction("gather");
