"""The job of rule.py on stock Faust. Arguments: brokers, input topic, output topic.

The state is a plain dict, which a crash loses: a Table would write a changelog record per frame.
"""

import asyncio
import sys

import faust
import rule
import uvloop

brokers, source, target = sys.argv[1:]
loop = uvloop.new_event_loop()
asyncio.set_event_loop(loop)
app = faust.App(
    target,
    broker=f"kafka://{brokers}",
    loop=loop,
    key_serializer="raw",
    value_serializer="raw",
    web_enabled=False,
    topic_allow_declare=False,
    topic_disable_leader=True,
    broker_max_poll_records=10_000,
    stream_buffer_maxsize=65_536,
    stream_processing_timeout=0,
    producer_linger=0.1,
)
stays = app.topic(target)
vehicles: dict[bytes, bytes] = {}


@app.agent(app.topic(source))
async def find_stays(frames: faust.Stream) -> None:
    async for frame in frames:
        if fix := rule.decode(frame):
            vin = frame[4:21]
            vehicles[vin], stay = rule.advance(vehicles.get(vin), fix)
            if stay:
                await stays.send(key=vin, value=stay)


faust.Worker(app, loop=loop, loglevel="WARNING", redirect_stdouts=False).execute_from_commandline()
