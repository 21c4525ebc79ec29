#!/bin/sh
# Checks and times the GPU engines on a machine with a card, beside PyTorch on the same card.
# First install the engines (docs/engines.md), and have a python3 with PyTorch for CUDA.
set -eu
cd "$(dirname "$0")/.."

nvidia-smi --query-gpu=name,driver_version --format=csv
PCLB_ENGINES="${PCLB_ENGINES:-cuda,tensorflow,webgpu}" npm run test:engines

echo "ghost-sim"
node bin/pclb.js bench engines --preset ghost-sim
python3 benchmarks/po4ao_torch.py 24 492 32 64 --cuda

echo "vlt, with the published networks and training"
node bin/pclb.js bench engines --preset vlt --set policy.history=32 --set policy.filters=64 --set objective.ensemble=5 \
  --set objective.batch=32 --set training.dynamicsSteps=20 --set training.policySteps=10
python3 benchmarks/po4ao_torch.py 41 1353 32 64 --cuda
