#!/bin/sh
# Installs the tensorflow engine: @tensorflow/tfjs-node-gpu, built against conda-forge's libtensorflow.
# The package's own installer would fetch TensorFlow 2.9 for CUDA 11.2, which is too old for recent cards.
# Needs micromamba and g++. `npm run install:tensorflow -- cpu` takes the build without CUDA.
set -eu
cd "$(dirname "$0")/.."

# Without --save-prod npm would skip an optional peer.
npm install --no-save --save-prod --ignore-scripts @tensorflow/tfjs-node-gpu@4.22.0
cd node_modules/@tensorflow/tfjs-node-gpu
micromamba create --yes --quiet --prefix "$PWD/deps" --override-channels --channel conda-forge "libtensorflow=2.19.*=${1:-cuda}*"
mkdir -p lib/napi-v8
g++ -shared -fPIC -O2 -std=c++17 -w -DNODE_GYP_MODULE_NAME=tfjs_binding binding/tfjs_backend.cc binding/tfjs_binding.cc \
  -I "$(dirname "$(node -p process.execPath)")/../include/node" -I deps/include \
  -L deps/lib -ltensorflow -ltensorflow_framework -Wl,-rpath,'$ORIGIN/../../deps/lib' -o lib/napi-v8/tfjs_binding.node

# Node loads the system's libstdc++ first, which may be too old for this libtensorflow.
echo "Now: export LD_PRELOAD='$PWD/deps/lib/libstdc++.so.6'"
