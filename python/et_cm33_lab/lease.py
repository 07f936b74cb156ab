"""A place at the coordinator: the queue for it, the hold on it and its release."""

import asyncio
import contextlib
import fcntl
import os
import re
import time
from typing import Any

import grpc
from labgrid.remote.client import ServerError, start_session
from labgrid.remote.generated import labgrid_coordinator_pb2 as messages

from .errors import Refusal

CALL_SECONDS = 30
# A coordinator that was only out of reach still has the place down as ours.
RELEASE_SECONDS = 600
OUR_OWNER = re.compile(r"/et-cm33:.*:(labgrid-[\da-f]+)$")


class Lease:
    """`marker` is a file that exists, locked, for as long as this may hold a place."""

    def __init__(self, address: str, wanted: str | dict[str, str], marker: str) -> None:
        self.address, self.marker = address, marker
        self.held: str | None = None
        self._tokens: list[str] = []
        try:
            self.session = start_session(address)
        except ServerError:
            raise Refusal(
                f'Cannot reach the labgrid coordinator at {address}. Check it, and "labgrid-coordinator".'
            ) from None
        self._owner = f"{self.session.gethostname()}/{self.session.getuser()}"
        self._filter = {"name": self._name_of(wanted)} if isinstance(wanted, str) else wanted

    def _name_of(self, wanted: str) -> str:
        aliased = (name for name, place in self.session.places.items() if wanted in place.aliases)
        return wanted if wanted in self.session.places else next(aliased, wanted)

    def _call(self, method: str, request: Any, **options: Any) -> Any:
        async def call() -> Any:
            return await getattr(self.session.stub, method)(request, timeout=CALL_SECONDS, **options)

        return self.session.loop.run_until_complete(call())

    def listen(self, seconds: float) -> None:
        """Takes in what the coordinator has announced."""
        self.session.loop.run_until_complete(asyncio.sleep(seconds))

    def _catch_up(self) -> None:
        self.session.loop.run_until_complete(self.session.sync_with_coordinator())

    def _candidates(self) -> list[Any]:
        places = sorted(self.session.places.values(), key=lambda place: place.name)
        found = [each for each in places if self._filter.items() <= {**each.tags, "name": each.name}.items()]
        if found:
            return found
        listed = "".join(f"\n  {each.name} {describe_tags(each.tags)}".rstrip() for each in places[:20])
        raise Refusal(
            f'No place at {self.address} has {describe_tags(self._filter)}. Correct "labgrid-place". '
            f"It has{':' + listed if places else ' no places.'}"
        )

    def _free_if_abandoned(self, place: Any) -> None:
        """Only this machine can tell that one of its jobs was killed whole: its marker is there, unlocked."""
        ours = OUR_OWNER.search(place.acquired or "")
        if not ours:
            return
        marker = os.path.join(os.path.dirname(self.marker), ours[1])
        with contextlib.suppress(OSError), open(marker) as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            request = messages.ReleasePlaceRequest(placename=place.name, fromuser=place.acquired)
            self._call("ReleasePlace", request)
            os.remove(marker)

    def _unmatched(self, place: Any) -> Any:
        exported = [
            (exporter, group, resource.cls, name)
            for exporter, groups in self.session.resources.items()
            for group, resources in groups.items()
            for name, resource in resources.items()
            if "cls" in resource.data
        ]
        return place.unmatched(exported)

    def _reserve(self) -> None:
        filters = {"main": messages.Reservation.Filter(filter=self._filter)}
        reply = self._call("CreateReservation", messages.CreateReservationRequest(filters=filters))
        self._tokens.append(reply.reservation.token)

    def _cancel_reservations(self) -> None:
        """One that is left expires in a minute."""
        with contextlib.suppress(grpc.RpcError):
            while self._tokens:
                self._call("CancelReservation", messages.CancelReservationRequest(token=self._tokens.pop()))

    def _acquire(self, name: str) -> bool:
        # Set first, since a call that times out may still have taken effect.
        self.held = name
        try:
            self._call("AcquirePlace", messages.AcquirePlaceRequest(placename=name))
        except grpc.RpcError as error:
            if error.code() != grpc.StatusCode.FAILED_PRECONDITION:
                raise
            self.held = None
            return False
        # The place is safe without them, and goes to the next in the queue as soon as it is released.
        self._cancel_reservations()
        self._catch_up()
        return True

    def _take(self) -> str | None:
        candidates = self._candidates()
        missing = {place.name: self._unmatched(place) for place in candidates}
        if all(missing.values()):
            lacks = "; ".join(f"{name} lacks {match}" for name, match in missing.items())
            raise Refusal(f"No exporter has the resources of the place: {lacks}. Start its exporter.")
        for place in candidates:
            self._free_if_abandoned(place)
        if not self._tokens:
            self._reserve()
        while True:
            reply = self._call("PollReservation", messages.PollReservationRequest(token=self._tokens[-1]))
            name = reply.reservation.allocations.get("main")
            if name is None:
                return "; ".join(describe_state(place) for place in candidates if not missing[place.name])
            if not missing.get(name):
                return None if self._acquire(name) else f"{name} cannot have one of its resources"
            # This reservation stays, so that the next is given another place.
            self._reserve()

    def take(self) -> str | None:
        """Keeps this job's turn in the queue. Returns what is in the way, or None once the place is held."""
        try:
            return self._take()
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.INVALID_ARGUMENT:
                raise Refusal(f'The coordinator refuses "labgrid-place": {error.details()}.') from None
            raise Refusal(
                f"The labgrid coordinator at {self.address} went away during the wait. Run again later."
            ) from None

    def loss(self) -> str | None:
        """A coordinator that starts again has forgotten the hold, and may give the board to another job."""
        if self.held is None:
            return None
        if self.session.stopping.is_set():
            return f"The labgrid coordinator at {self.address} went away, so this job has lost {self.held}."
        place = self.session.places.get(self.held)
        if place is None or place.acquired != self._owner:
            return f"Someone has taken the place {self.held} from this job."
        return None

    def release(self) -> None:
        deadline = time.monotonic() + RELEASE_SECONDS
        # With `fromuser`, a place that has gone to someone else stays theirs.
        request = messages.ReleasePlaceRequest(placename=self.held, fromuser=self._owner)
        while self.held is not None:
            try:
                self._call("ReleasePlace", request, wait_for_ready=True)
                self.held = None
            except grpc.RpcError as error:
                if error.code() == grpc.StatusCode.INVALID_ARGUMENT:
                    break  # The place has been deleted.
                if time.monotonic() > deadline:
                    raise
                self.listen(1)
        self._cancel_reservations()


def describe_tags(tags: dict[str, str]) -> str:
    return " ".join(f"{key}={value}" for key, value in sorted(tags.items()))


def describe_state(place: Any) -> str:
    return f"{place.name} is {f'held by {place.acquired}' if place.acquired else 'reserved for another job'}"
