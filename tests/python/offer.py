"""Reads two episodes, and offers the live policy's own export back: offer.py URL FOLDER"""

import json
import sys
from itertools import islice
from pathlib import Path

from pclb import Client

with Client(sys.argv[1]) as client:
    first, second = islice(client.episodes(200), 2)
    model = Path(sys.argv[2], "live.onnx")
    client.download("policies", second["policy"][-1], model, format="onnx")
    offered = client.offer(model.read_bytes())
    outcome = {
        "shape": second["action"].shape,
        "step": int(second["frame"][0] - first["frame"][-1]),
        "lost": second["lost"],
        "isLive": offered["isLive"],
        "isInStatus": client.call("status")["policy"] == offered["id"],
    }
    print(json.dumps(outcome))
