"""The devices on the EVK's I2C buses, which NXP's board code and examples take for granted."""

from ..world.world import Json

ADP5585_EXPANDER: Json = {"bus": "LPI2C2", "address": 0x34, "registers": [[0x00, 0x20]]}
PCAL6524_EXPANDER: Json = {
    "bus": "LPI2C2",
    "address": 0x22,
    "addressMask": 0x7F,
    "registers": [[register, 0xFF] for register in (4, 5, 6, 12, 13, 14)],
}
WM8962_CODEC: Json = {
    "bus": "LPI2C1",
    "address": 0x1A,
    "addressBytes": 2,
    "registerBytes": 2,
    "registers": [[0x0F, 0x6243]],
}
#: It lies flat and still: its identity, its control, acceleration and temperature ready, and 1 g along z.
LSM6DSO_ACCELEROMETER: Json = {
    "bus": "LPI2C1",
    "address": 0x6A,
    "registers": [[0x0F, 0x6C], [0x12, 0x04], [0x1E, 0x05], [0x2D, 0x40]],
    "selfClearing": [[0x12, 0x81]],
}
ON_THE_EVK = [ADP5585_EXPANDER, PCAL6524_EXPANDER, WM8962_CODEC, LSM6DSO_ACCELEROMETER]
