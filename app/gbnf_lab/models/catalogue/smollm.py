"""Converts SmolLM2 from safetensors to a Q8_0 GGUF, without torch."""

import json
import math
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

from gbnf_lab.models.protocol import Progress


def write_gguf(name: str, folder: Path, target: Path, progress: Progress) -> None:
    """Converts the downloaded folder, with one tensor in memory at a time."""
    config = json.loads((folder / "config.json").read_bytes())
    tensors = SafetensorsLocal(folder / "model.safetensors").tensors
    writer = gguf.GGUFWriter(target, "llama")
    try:
        writer.add_name(name)
        _add_shape(writer, config)
        _add_vocabulary(writer, folder)
        _add_tensor_list(writer, tensors, config)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for done, (key, tensor) in enumerate(tensors.items()):
            progress("Converting to GGUF", done / len(tensors))
            writer.write_tensor_data(
                gguf.quantize(_weights(key, tensor, config), _type_for(tensor))
            )
    finally:
        writer.close()


def _type_for(tensor: LocalTensor) -> gguf.GGMLQuantizationType:
    kinds = gguf.GGMLQuantizationType
    return kinds.F32 if len(tensor.shape) == 1 else kinds.Q8_0


def _add_tensor_list(
    writer: gguf.GGUFWriter, tensors: dict[str, LocalTensor], config: dict[str, Any]
) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for key, tensor in tensors.items():
        name, kind = names.get_name(key, try_suffixes=(".weight",)), _type_for(tensor)
        assert name
        shape = gguf.quant_shape_to_byte_shape(tensor.shape, kind)
        writer.add_tensor_info(name, shape, np.dtype(np.uint8), math.prod(shape), kind)


def _weights(name: str, tensor: LocalTensor, config: dict[str, Any]) -> NDArray[Any]:
    data = np.asarray(tensor.mmap_bytes()).reshape(*tensor.shape[:-1], -1)
    weights = gguf.dequantize(data, gguf.GGMLQuantizationType[tensor.dtype])
    for projection, heads in (("q_proj", "num_attention_heads"), ("k_proj", "num_key_value_heads")):
        if projection in name:
            # Transformers rotates the two halves of a head; llama.cpp, neighbouring rows.
            halves = weights.reshape(config[heads], 2, -1, weights.shape[1])
            return halves.swapaxes(1, 2).reshape(weights.shape)
    return weights


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _add_vocabulary(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    ids = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    kinds = gguf.TokenType
    writer.add_token_types(
        [kinds.CONTROL if token in special else kinds.NORMAL for token in tokens]
    )
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)
