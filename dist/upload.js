await (await import("./index.js")).runAction("upload");
