"""Hex lines to JSON Lines with rtm-con: `python FILE INPUT`."""

import json
import sys
from pathlib import Path

from rtm_con import con_to_pyobj, msg_checked

for line in Path(sys.argv[1]).read_text().split():
    print(json.dumps(con_to_pyobj(msg_checked.parse(bytes.fromhex(line))), default=str))
