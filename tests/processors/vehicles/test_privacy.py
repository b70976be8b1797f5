import copy
import json
from datetime import datetime

import pytest

from processors.vehicles.tables import MARKERS
from tests.processors.vehicles.driving import (
    DAY,
    HOME,
    MONDAY,
    NOW_MS,
    VIN,
    ZONE,
    Bench,
    Car,
    metres_from,
)

FIXES = Car().commute(range(10)).commute(range(10, 13), home=(-4000, -5000)).fixes()
NO, YES = b'{"consent": false}', b'{"consent": true}'
KEY = "a key of sixteen or more characters"


def dated(consent, day):
    time = datetime.fromtimestamp(MONDAY + day * DAY, ZONE).isoformat()
    return json.dumps({"consent": consent, "time": time}).encode()


def tell(bench, *messages):
    for order, message in enumerate(messages):
        bench.job.control(VIN, message, NOW_MS + order)
    return bench.checkpoint()


def is_erased(bench):
    others = [records for table, records in bench.tables.items() if table != MARKERS]
    return not any(others) and VIN not in b"".join(bench.tables[MARKERS])


def test_a_withdrawal_erases_publishes_and_leaves_a_tombstone():
    bench = tell(Bench().send(FIXES), NO)
    resolved, erased, tombstone = bench.results
    assert json.loads(erased.value)["status"] == "erased"
    assert json.loads(erased.value)["home"] is None
    assert json.loads(erased.value)["version"] > json.loads(resolved.value)["version"]
    assert (tombstone.key, tombstone.value) == (VIN, None)
    assert is_erased(bench)
    assert sum(bench.job.census().values()) == 0


def test_a_withdrawal_holds_after_a_replay():
    bench = tell(Bench().send(FIXES), NO)
    tell(bench.reopen(), NO).send(FIXES)
    assert bench.job.dropped == {"no_consent": len(FIXES)}
    assert is_erased(bench)
    assert len(bench.results) == 3


def test_a_withdrawal_holds_after_a_restore():
    bench = Bench().send(FIXES)
    backup = copy.deepcopy(bench.tables)
    backup[MARKERS] = tell(bench, NO).tables[MARKERS]
    bench.tables = backup
    assert is_erased(bench.reopen().checkpoint())
    assert bench.results[-1].value is None


def test_after_a_new_consent_only_later_frames_count():
    messages = dated(False, 5), dated(True, 10)
    bench = tell(Bench().send(FIXES), *messages).send(FIXES)
    assert bench.residence()["home"]["since"] == "2026-03-12"
    assert tell(bench.reopen(), *messages).residence()["home"]["since"] == "2026-03-12"


@pytest.mark.parametrize(
    "messages",
    [
        (dated(False, 10), dated(True, 5)),
        (YES, dated(False, 1)),
        (b'{"consent": false, "time": "last Tuesday"}',),
        (NO, b"{", None),
    ],
)
def test_doubt_goes_against_processing(messages):
    bench = tell(Bench().send(FIXES), *messages)
    assert is_erased(tell(bench.reopen(), *messages).send(FIXES))


def test_opt_in_processes_only_those_who_consented():
    bench = Bench(opt_in=True).send(FIXES)
    assert is_erased(bench)
    assert not bench.results
    assert tell(bench, YES).send(FIXES).residence()["status"] == "resolved"


def test_late_frames_of_a_withdrawn_vehicle_are_not_copied_to_the_rejected_topic():
    assert tell(Bench().send(FIXES), NO).send(FIXES[:5]).intake.rejected == []


def test_retention_counts_from_when_the_last_frame_was_received():
    bench = Bench(retention_days=30).send(FIXES).reopen(retention_days=30)
    assert not is_erased(bench.checkpoint(NOW_MS + 29 * DAY * 1000))
    assert is_erased(bench.checkpoint(NOW_MS + 31 * DAY * 1000))
    assert bench.results[-1].value is None
    assert bench.send(FIXES, NOW_MS + 32 * DAY * 1000).residence()["status"] == "resolved"


def test_coarsening_gives_neighbours_one_position_and_no_address():
    homes = []
    for spot in (HOME, (30, 30)):
        bench = Bench(coarsen_m=1000).send(Car(spot).commute(range(3), home=spot).fixes())
        homes.append(bench.residence()["home"])
        assert bench.job.unnamed_homes(9) == []
    assert homes[0] == homes[1]
    assert 50 < metres_from(homes[0], HOME) <= homes[0]["radius_m"] == 707


def test_a_pseudonym_replaces_the_vin_everywhere_on_the_topic():
    bench = Bench(pseudonym_key=KEY).send(FIXES)
    (published,) = bench.results
    assert Bench(pseudonym_key=KEY + "!").send(FIXES).results[0].key != published.key
    tell(bench.reopen(), NO)  # Erasing needs no key.
    assert {result.key for result in bench.results} == {published.key}
    assert VIN.decode() not in repr(bench.results)


def test_new_privacy_settings_replace_what_went_out_before():
    bench = Bench().send(FIXES).reopen(pseudonym_key=KEY, coarsen_m=500)
    bench.send(Car(vin=b"LTESTCAR000000002").drive(0, 8, (900, 0)).fixes())
    latest = {result.key: result.value for result in bench.results}
    assert latest[VIN] is None
    assert json.loads(latest[bench.residence()["vin"].encode()])["home"]["radius_m"] == 354
