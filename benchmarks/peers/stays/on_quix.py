"""The job of rule.py on Quix Streams. Arguments: brokers, input topic, output topic."""

import sys

import rule
from quixstreams import Application, State

brokers, source, target = sys.argv[1:]


def find_stay(frame: bytes, state: State) -> bytes | None:
    if not (fix := rule.decode(frame)):
        return None
    # Bytes spare the state a trip through JSON.
    vehicle, stay = rule.advance(state.get_bytes("vehicle"), fix)
    state.set_bytes("vehicle", vehicle)
    return stay


app = Application(
    brokers,
    consumer_group=target,
    auto_offset_reset="earliest",
    loglevel="WARNING",
    consumer_extra_config={"fetch.queue.backoff.ms": 10},
    producer_extra_config={"linger.ms": 100},
)
frames = app.dataframe(app.topic(source, value_deserializer="bytes"))
stays = frames.apply(find_stay, stateful=True).filter(bool)
stays.to_topic(app.topic(target, value_serializer="bytes"))
app.run()
