await (await import("./index.js")).runAction("run-firmware");
