await (await import("./index.js")).runAction("build-executorch");
