"""Checks the board for a firmware, starts it or stops it. service.json, beside this, describes it."""

from __future__ import annotations

import base64
import json
import os
import re
import sys
import time
from typing import Any

from remoteproc_agent import Agent

HERE = os.path.dirname(os.path.abspath(__file__))
FIRMWARE = "et-cm33-service.elf"
SUSPENDED = "/run/et-cm33.suspended"
BOOT_SECONDS = 10
# An app loads its models first, and says so if it cannot.
SETTLE_SECONDS = 1


def read_file(name: str) -> bytes:
    with open(os.path.join(HERE, name), "rb") as file:
        return file.read()


def is_reserved(area: dict[str, Any], regions: list[dict[str, Any]]) -> bool:
    address = area["address"]
    for region in sorted(regions, key=lambda region: region["address"]):
        if region["noMap"] and region["address"] <= address:
            address = max(address, region["address"] + region["size"])
    return bool(address >= area["address"] + area["size"])


def survey(agent: Agent, service: dict[str, Any]) -> dict[str, Any]:
    board = agent.survey(service["core"], service["npuDevice"] or "/", service.get("compatible"))
    if board["state"] is None:
        sys.exit("The board has no remoteproc core for the Cortex-M33. Enable its node in the device tree.")
    if board["stateRefusal"]:
        sys.exit(f"This user cannot control the core ({board['stateRefusal']}). Run this as root.")
    return board


def check(agent: Agent, service: dict[str, Any]) -> None:
    board = survey(agent, service)
    listed = re.findall(r"^([\da-f]+)-([\da-f]+) : System RAM$", board["iomem"], re.MULTILINE)
    ram = [(int(first, 16), int(last, 16)) for first, last in listed]
    for area in service["areas"]:
        start, end = area["address"], area["address"] + area["size"]
        for region in board["reserved"]:
            if region["owner"] and region["address"] < end and start < region["address"] + region["size"]:
                sys.exit(
                    f"{region['name']} belongs to {region['owner']}, and the firmware's {area['name']} "
                    'memory would overwrite it. Build it with another "layout".'
                )
        if not is_reserved(area, board["reserved"]) or any(
            first < end and start <= last for first, last in ram
        ):
            sys.exit(
                f"Linux owns the firmware's {area['name']} memory ({start:#x} to {end - 1:#x}). "
                "It must be no-map: `et-cm33 doctor` prints what to add to the device tree."
            )
    for model in service["models"]:
        if len(read_file(model["file"])) > model["size"]:
            sys.exit(f"{model['file']} is larger than its {model['size']} bytes. Build the firmware with it.")
    if not board["hasNpuDevice"]:
        sys.exit(f"{service['npuDevice']} does not exist, so the NPU has no power. Enable its driver.")
    if service["hasMessages"] and not agent.load_message_driver():
        sys.exit("The kernel has no rpmsg_char, which carries the messages. Enable CONFIG_RPMSG_CHAR.")
    if service["kernelArgument"] not in board["commandLine"]:
        print(f"Warning: without {service['kernelArgument']}, Linux may turn off the core's clocks.")


def claim(agent: Agent) -> None:
    holder = agent.claim("the et-cm33 service")
    if holder is not None:
        sys.exit(f"The core is held by {holder}. Try again when that has ended.")


def stop_core(agent: Agent) -> None:
    state = agent.stop()
    if state != "offline":
        sys.exit(f"The core does not stop: it is still {state}. Reboot the board.")


def load(agent: Agent, name: str, address: int, content: bytes) -> None:
    agent.write_memory(address, base64.b64encode(content).decode())
    if base64.b64decode(agent.read_memory(address, len(content))) != content:
        sys.exit(f"{name} does not read back from {address:#x}. Check that the board has memory there.")


def await_boot(agent: Agent) -> str | None:
    """Returns what went wrong. A core that has faulted still reads "running", so only the trace can tell."""
    deadline = time.monotonic() + BOOT_SECONDS
    text = ""
    while time.monotonic() < deadline and "et-cm33 verdict" not in text:
        trace = agent.poll()["trace"]
        if trace is None:
            return None  # debugfs is not mounted.
        if trace and not text:
            deadline = time.monotonic() + SETTLE_SECONDS
        text = base64.b64decode(trace).decode(errors="replace") or text
        time.sleep(0.05)
    if not text:
        return "The firmware printed nothing."
    return f"The firmware failed:\n{text}" if "et-cm33 verdict result=fail" in text else None


def start(agent: Agent, service: dict[str, Any]) -> None:
    check(agent, service)
    claim(agent)
    stop_core(agent)
    for model in service["models"]:
        load(agent, model["file"], model["address"], read_file(model["file"]))
    for area in service["areas"]:
        if area["name"] == "mailbox":
            # What a test left there must not be taken for a request.
            load(agent, "The mailbox", area["address"], bytes(4))
    agent.select(FIRMWARE)
    agent.start()
    problem = await_boot(agent) if service["printsRecords"] else None
    if problem is not None:
        agent.finish()
        sys.exit(problem)
    print("The firmware runs.")


def is_running(agent: Agent, service: dict[str, Any]) -> bool:
    return bool(survey(agent, service)["state"] != "offline" and agent.poll()["firmware"] == FIRMWARE)


def stop(agent: Agent, service: dict[str, Any]) -> None:
    """Another firmware is left alone."""
    if is_running(agent, service):
        claim(agent)
        stop_core(agent)


def suspend(agent: Agent, service: dict[str, Any]) -> None:
    """While Linux sleeps DDR is in retention and the NPU's bus is off, so a core that ran on would hang."""
    if is_running(agent, service):
        claim(agent)
        stop_core(agent)
        open(SUSPENDED, "w").close()


def resume(agent: Agent, service: dict[str, Any]) -> None:
    if os.path.exists(SUSPENDED):
        os.remove(SUSPENDED)
        start(agent, service)


def main() -> None:
    commands = {"check": check, "start": start, "stop": stop, "suspend": suspend, "resume": resume}
    if len(sys.argv) != 2 or sys.argv[1] not in commands:
        sys.exit(f"Usage: service.py {'|'.join(commands)}")
    agent = Agent()
    try:
        commands[sys.argv[1]](agent, json.loads(read_file("service.json")))
    except OSError as error:
        sys.exit(f"{error}\n{agent.kernel_messages()}".rstrip())


if __name__ == "__main__":
    main()
