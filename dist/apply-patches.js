await (await import("./index.js")).runAction("apply-patches");
