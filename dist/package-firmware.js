await (await import("./index.js")).runAction("package-firmware");
