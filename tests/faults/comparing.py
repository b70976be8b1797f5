"""When two runs give the same results."""

from processors.geo.distance import distance_m

OUTPUT_TOPICS = ("residences", "quality.daily", "quality.monthly")
HOME_SHIFT_M_MAX = 50


def differences(found, expected):
    """Both map keys to results. Returns those that differ, as found and as expected."""
    pairs = {key: (found.get(key), expected.get(key)) for key in found.keys() | expected.keys()}
    return {key: pair for key, pair in pairs.items() if not _same(*pair)}


def _same(one, other):
    if not one or not other:
        return one == other
    if "vin" not in one:
        return _scoring(one) == _scoring(other)
    if one["status"] != other["status"]:
        return False
    if not one["home"]:
        return True
    places = [result["home"][axis] for result in (one, other) for axis in ("latitude", "longitude")]
    return distance_m(*places) <= HOME_SHIFT_M_MAX


def _scoring(result):
    return result["score"], [(rule["id"], rule.get("met")) for rule in result["rules"]]
