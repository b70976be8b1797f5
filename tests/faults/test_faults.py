from tests.faults.harness import run_faults

# Expired input and a recreated topic have scenarios of their own beside the worker's tests.
FAULTS = (
    *("kill_worker", "kill_redis", "freeze_worker", "restore_older_redis", "flood_with_garbage"),
    *("kill_broker", "fill_redis", "switch_redis", "switch_redis", "stop_worker"),
)


def test_faults_change_no_result(tmp_path):
    outcome = run_faults(tmp_path, FAULTS, seed=1, vehicles=13, terminals=6, days=12)
    assert outcome.keys >= 13 + 6 * 12
    assert outcome.differences == {}
