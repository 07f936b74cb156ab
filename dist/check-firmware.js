await (await import("./index.js")).runAction("check-firmware");
