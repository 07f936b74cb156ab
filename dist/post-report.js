await (await import("./index.js")).runAction("post-report");
