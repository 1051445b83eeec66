model: ~/models/qwen.gguf
threads: 8
gpu_layers: 99
context: 8192
model_folders: [models]
theme: light
keys: {run: ctrl+e, format: f11}
