"""The resources of a place that is held: its power, console, SSH and probe."""

import os
import subprocess
from typing import Any

from labgrid import Target, target_factory
from labgrid.exceptions import NoResourceFoundError
from labgrid.resource.remote import RemotePlace, RemotePlaceManager
from labgrid.util.proxy import proxymanager

from .console import Console
from .errors import Absent, Refusal

#: Of several resources of a kind, the one with this name is ours.
OUR_NAME = "cm33"
APPEAR_SECONDS = 20.0
# A GPIO is not among them, since it may as well be a reset line or a boot switch.
POWER_DRIVERS = {
    "NetworkPowerPort": "NetworkPowerDriver",
    "NetworkSiSPMPowerPort": "SiSPMPowerDriver",
    "NetworkUSBPowerPort": "USBPowerDriver",
    "NetworkYKUSHPowerPort": "YKUSHPowerDriver",
    "PDUDaemonPort": "PDUDaemonDriver",
    "TasmotaPowerPort": "TasmotaPowerDriver",
}


class Wiring:
    def __init__(self, session: Any, place: str) -> None:
        manager = RemotePlaceManager.get()
        manager.session, manager.loop = session, session.loop
        self._place, self._target = place, Target(place)
        self._tags: dict[str, str] = RemotePlace(self._target, name=place).tags
        self._power: Any = None
        self._serial: Any = None
        self._console: Console | None = None
        self._was_off = False

    def _of_kind(self, *kinds: str) -> dict[str, Any]:
        return {each.name: each for each in self._target.resources if type(each).__name__ in kinds}

    def _choose(self, *kinds: str) -> Any:
        found = self._of_kind(*kinds)
        if len(found) <= 1:
            return next(iter(found.values()), None)
        if chosen := found.get(OUR_NAME, found.get("default")):
            return chosen
        raise Refusal(
            f"The place {self._place} has {' and '.join(sorted(found))}, and a run needs one of them. "
            f'Name it {OUR_NAME} with "labgrid-client add-named-match".'
        )

    def _bind(self, driver: str, resource: Any) -> Any:
        driver_class = target_factory.class_from_string(driver)
        self._target.set_binding_map(dict.fromkeys(driver_class.bindings, resource.name))
        return driver_class(self._target, name=None)

    def _await(self, resource: Any) -> None:
        try:
            self._target.await_resources([resource], timeout=APPEAR_SECONDS)
        except NoResourceFoundError:
            raise Absent(
                f"The exporter does not see {resource.name} of {self._place}. Check its cable and its power."
            ) from None

    def power_on(self) -> dict[str, bool]:
        port = self._choose(*POWER_DRIVERS)
        if port is None:
            return {"hasPower": False, "isStarting": False}
        self._power = self._bind(POWER_DRIVERS[type(port).__name__], port)
        self._target.activate(self._power)
        try:
            is_on = self._power.get()
            self._was_off = not is_on
        except NotImplementedError:
            is_on = False
        if not is_on:
            self._power.on()
        return {"hasPower": True, "isStarting": not is_on}

    def power_cycle(self) -> None:
        self._power.cycle()

    def restore_power(self) -> None:
        if self._was_off:
            self._power.off()

    def ssh(self) -> dict[str, Any]:
        service = self._choose("NetworkService")
        if service is None:
            raise Refusal(f'The place {self._place} has no NetworkService. Export one, or set "board-host".')
        # An address on one of the exporter's own interfaces is written address%interface.
        host, _, interface = service.address.partition("%")
        proxy = proxymanager.get_command(service, host, service.port, interface or None)
        return {"user": service.username, "host": host, "port": service.port, "proxy": proxy}

    def probe(self, serial: str | None = None) -> dict[str, Any]:
        """labgrid's USBDebugger does not know NXP's MCU-Link, but the console is on the same USB device."""
        debugger = self._choose("NetworkUSBDebugger")
        resource = debugger or self._choose("NetworkSerialPort")
        serial = serial or self._tags.get("probe")
        is_on_exporter = resource is not None and (debugger is not None or "path" in resource.extra)
        if is_on_exporter and not serial:
            self._await(resource)
            serial = self._usb_serial(resource, resource is debugger)
        if not serial:
            raise Refusal(
                f"The place {self._place} does not say which probe is the board's. Export it as a "
                f'USBDebugger, or run "labgrid-client -p {self._place} set-tags probe=SERIAL".'
            )
        exporter = {"name": resource.host, "shell": resource.command_prefix} if is_on_exporter else None
        return {"serial": serial, "exporter": exporter}

    def _usb_serial(self, resource: Any, is_debugger: bool) -> str:
        if is_debugger:
            file = f"/sys/bus/usb/devices/{resource.path}/serial"
        else:
            # A console's port appears with its path, which an older copy of `extra` may lack.
            device = os.path.basename(resource._remote_entry.extra["path"])
            file = f"/sys/class/tty/{device}/device/../serial"
        command = resource.wrap_command(["cat", file])
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True
        ).stdout.strip()

    def find_console(self, only_by_name: bool) -> str | None:
        """Beside Linux, a console with no name is Linux's own."""
        named = self._of_kind("NetworkSerialPort").get(OUR_NAME)
        port = named if only_by_name else self._choose("NetworkSerialPort")
        self._serial = port and self._bind("SerialDriver", port)
        return port and f"{port.name} of {self._place}"

    def open_console(self, baud: int | None = None) -> str:
        """Connects anew each time, so that nothing from before is still on its way."""
        self.close_console()
        self._await(self._serial.port)
        try:
            self._target.activate(self._serial)
        except Exception as error:
            raise Absent(f"Cannot connect to the console of {self._place}: {error}") from None
        if baud is not None:
            self._serial.serial.baudrate = baud
        self._console = Console(self._serial.serial)
        return self._console.device

    def close_console(self) -> None:
        if self._console is not None:
            self._console.close()
            self._console = None
            self._target.deactivate(self._serial)
