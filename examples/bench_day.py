"""A day at the bench, from calibration to export. Start a server that waits to be told, then run this:

npx pclb serve --set loop.autoStart=false
pip install ./clients/python && python examples/bench_day.py [URL] [FOLDER]
"""

import sys
from itertools import islice
from pathlib import Path

import numpy as np
from pclb import Client

url = sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8470"
folder = Path(sys.argv[2] if len(sys.argv) > 2 else ".")


def show_alarm(event):
    if event["kind"] == "alarm":
        print("alarm:", event["message"], file=sys.stderr)


def day(bench):
    calibration = bench.call("calibration.run", label="morning")
    print(f"calibrated: {calibration['modes']} modes, delay {calibration['delayFrames']} frames")

    # A first check: the integrator must take out a known shape.
    bench.call("source.select", name="internal")
    bench.call("mirror.shape", channel="offset", modesNm=np.array([40.0, 0, -30]))
    bench.call("controller.select", name="integrator")
    bench.call("loop.close")
    frames = np.stack([array for _, array in islice(bench.stream("coefficients", max_hz=20), 10)])
    print(f"with an offset of 50 nm, the loop leaves {1000 * np.linalg.norm(frames[5:].mean(axis=0)):.1f} nm")
    bench.call("loop.open")

    first = bench.call("bootstrap.run", label="first light")
    bench.call("source.select", name="sky")
    bench.call("controller.select", name="policy")
    bench.call("loop.close")
    print("sensor frame:", bench.read("sensor").shape)

    recording = bench.call("recording.start", frames=3000, label="on sky")
    recording = bench.call("recording.wait", id=recording["id"])
    print(f"recorded {recording['frames']} frames, lost {recording['lost']}")

    policy = bench.call("policy.pin")["policy"]
    bench.call("policy.label", id=policy, label="evening")
    scores = bench.call("ab.run", a="policy", b="integrator")
    print(f"Strehl ratio: policy {scores['a']['strehl']:.2f}, integrator {scores['b']['strehl']:.2f}")
    print(scores["verdict"]["summary"])

    bench.download("recordings", recording["id"], folder / "on-sky.fits")
    bench.download("recordings", recording["id"], folder / "on-sky.aot.fits", format="aot")
    bench.download("calibrations", calibration["id"], folder / "morning.fits")
    bench.download("policies", first["id"], folder / "first-light.safetensors")
    print("imported again as", bench.upload("policies", folder / "first-light.safetensors")["id"])


with Client(url, name="bench day", on_event=show_alarm) as client:
    client.call("control.take")
    client.call("loop.open")
    try:
        day(client)
    finally:
        client.call("loop.open")
