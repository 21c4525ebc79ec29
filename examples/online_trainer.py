"""Learns a policy in PyTorch, outside the server: python online_trainer.py [URL] [SECONDS]

The server must have its loop closed on a policy. This one starts as an integrator, and takes that policy's place.
"""

import io
import sys
import time
from collections import deque

import torch
from pclb import Client
from torch import nn

PAST, GAIN, LEAK = 4, 0.5, 0.99
EPISODE_FRAMES, STEPS, BATCH = 2000, 80, 32
torch.set_num_threads(1)


class Policy(nn.Module):
    """An integrator, and a small network that adds to it. `scale` is the usual size of an observation."""

    def __init__(self, scale):
        super().__init__()
        self.scale = scale
        first, last = nn.Conv2d(1 + 2 * PAST, 8, 3, padding=1), nn.Conv2d(8, 1, 3, padding=1)
        self.net = nn.Sequential(first, nn.LeakyReLU(), last)
        for parameter in last.parameters():
            nn.init.zeros_(parameter)

    def forward(self, observation, past_observations, past_actions):
        planes = torch.cat([observation, past_observations, past_actions], 1)
        return GAIN * observation + self.scale * self.net(planes / self.scale)


def samples(episode, delay):
    """In hindsight, the best action was the one taken plus the residual that it left."""
    seen, done = (torch.from_numpy(episode[name]) for name in ("observation", "action"))
    now = torch.arange(PAST, len(seen) - delay)
    now = now[torch.from_numpy(episode["streak"])[now + delay] > PAST + delay]
    past = now[:, None] + torch.arange(-PAST, 0)
    return seen[now, None], seen[past], done[past], (done[now] + seen[now + delay])[:, None]


def as_onnx(policy, inputs):
    file = io.BytesIO()
    names = {"input_names": ["observation", "pastObservations", "pastActions"], "output_names": ["out.action"]}
    torch.onnx.export(policy, tuple(part[:1] for part in inputs), file, dynamo=False, **names)
    return file.getvalue()


url = sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8470"
seconds = float(sys.argv[2]) if len(sys.argv) > 2 else 60
with Client(url, name="online trainer") as client:
    delay = client.call("config.get", path="bench.delayFrames")["value"]
    # The live policy's episode stays in the data: an integrator's own show too little of what other actions would do.
    borrowed = samples(next(client.episodes(EPISODE_FRAMES)), delay)
    *inputs, _ = borrowed
    policy = Policy(inputs[0].std().item())
    optimiser = torch.optim.Adam(policy.parameters(), 2e-3)

    # The first is worse than the live policy, so it has to be put there. It keeps that policy's reconstructor.
    options = {"leak": LEAK, "reconstructor": "live"}
    client.call("policy.activate", id=client.upload("policies", as_onnx(policy, inputs), **options)["id"], trial=False)
    client.call("policy.unpin")
    client.call("control.release")

    replay, end = deque(maxlen=4), time.monotonic() + seconds
    for episode in client.episodes(EPISODE_FRAMES):
        replay.append(samples(episode, delay))
        data = [torch.cat(parts) for parts in zip(borrowed, *replay, strict=True)]
        for batch in torch.randint(len(data[0]), (STEPS, BATCH)):
            *inputs, best = (part[batch] for part in data)
            optimiser.zero_grad()
            # Cells without an actuator hold zeros, and say nothing.
            ((policy(*inputs) - best) * (best != 0) / policy.scale).square().mean().backward()
            optimiser.step()
        status, outcome = client.call("status"), client.offer(as_onnx(policy, inputs), **options)
        print(f"residual {status['residualNm']:.0f} nm; {outcome['id']}: {outcome['reason'] or 'live'}", flush=True)
        if time.monotonic() > end:
            break
