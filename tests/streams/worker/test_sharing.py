from hypothesis import given
from hypothesis import strategies as st

from streams.worker.sharing import share_out

TOPICS = {"frames": range(12), "pos": range(12)}
CLAIMS = st.dictionaries(st.sampled_from([*TOPICS, "gone"]), st.lists(st.integers(0, 14)))


def moves(before, after):
    return sum(
        len(set(numbers) - set(before[worker].get(topic, ())))
        for worker, share in after.items()
        for topic, numbers in share.items()
    )


@given(st.dictionaries(st.text(max_size=2), CLAIMS, min_size=1, max_size=30))
def test_whatever_workers_claim_each_partition_gets_one_and_shares_are_even(held):
    shares = share_out(TOPICS, held)
    for topic, numbers in TOPICS.items():
        assert sorted(n for share in shares.values() for n in share[topic]) == list(numbers)
    for topics in (["frames"], ["pos"], TOPICS):
        sizes = [sum(len(share[topic]) for topic in topics) for share in shares.values()]
        assert max(sizes) - min(sizes) <= 1
    assert moves(shares, share_out(TOPICS, shares)) == 0


def test_only_the_share_of_a_worker_that_joins_or_leaves_moves():
    three = share_out(TOPICS, {name: {} for name in "bcd"}) | {"a": {}}
    four = share_out(TOPICS, three)
    assert moves(three, four) == 6
    del four["c"]
    assert moves(four, share_out(TOPICS, four)) == 6
