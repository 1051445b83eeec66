"""Tiny GGUF models with random weights, one for each kind of cache that llama.cpp has."""

import gguf
import numpy as np

WIDTH = 32
TOKENS = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
TEMPLATE = "{% for message in messages %}{{ message.content }}\n{% endfor %}"
WINDOW = 4
INNER, STATE, RANK, KERNEL = 2 * WIDTH, 16, 4, 4
VECTOR, SQUARE = (WIDTH,), (WIDTH, WIDTH)


def weights(shape, *names):
    return {f"{name}.weight": shape for name in names}


ATTENTION = weights(SQUARE, "attn_q", "attn_k", "attn_v", "attn_output")
FEED_FORWARD = weights(SQUARE, "ffn_gate", "ffn_up", "ffn_down") | weights(VECTOR, "ffn_norm")
TRANSFORMER = ATTENTION | FEED_FORWARD | weights(VECTOR, "attn_norm")
MAMBA = {
    "attn_norm.weight": VECTOR,
    "ssm_in.weight": (2 * INNER, WIDTH),
    "ssm_conv1d.weight": (INNER, KERNEL),
    "ssm_x.weight": (RANK + 2 * STATE, INNER),
    "ssm_dt.weight": (INNER, RANK),
    "ssm_out.weight": (WIDTH, INNER),
    "ssm_a": (INNER, STATE),
    **dict.fromkeys(("ssm_conv1d.bias", "ssm_dt.bias", "ssm_d"), (INNER,)),
}
JAMBA = weights((RANK,), "ssm_dt_norm") | weights((STATE,), "ssm_b_norm", "ssm_c_norm")
GEMMA = weights(VECTOR, "post_attention_norm", "post_ffw_norm", "attn_q_norm", "attn_k_norm")
BERT = (
    ATTENTION
    | weights(SQUARE, "ffn_up", "ffn_down")
    | weights(VECTOR, "attn_output_norm", "layer_output_norm")
    | dict.fromkeys(("attn_output_norm.bias", "layer_output_norm.bias"), VECTOR)
)
LAYERS = {
    "llama": [TRANSFORMER] * 2,
    "mamba": [MAMBA] * 2,
    "jamba": [MAMBA | JAMBA | FEED_FORWARD, TRANSFORMER],
    "gemma3": [TRANSFORMER | GEMMA] * 2,
    "bert": [BERT] * 2,
}


def save(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_model(path, architecture, template=TEMPLATE, pooling=None):
    writer = gguf.GGUFWriter(path, architecture)
    _add_shape(writer, architecture)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(TOKENS)
    kinds = gguf.TokenType
    writer.add_token_types([kinds.UNKNOWN, kinds.CONTROL, kinds.CONTROL, *[kinds.BYTE] * 256])
    if template:
        writer.add_chat_template(template)
    if pooling:
        writer.add_pooling_type(pooling)
    shapes = weights((len(TOKENS), WIDTH), "token_embd")
    if architecture == "bert":
        shapes |= weights((256, WIDTH), "position_embd")
        shapes |= dict.fromkeys(("token_embd_norm.weight", "token_embd_norm.bias"), VECTOR)
    else:
        shapes |= weights(VECTOR, "output_norm")
    for index, layer in enumerate(LAYERS[architecture]):
        shapes |= {f"blk.{index}.{name}": shape for name, shape in layer.items()}
    random = np.random.default_rng(1)
    for name, shape in shapes.items():
        values = random.normal(1 if "norm" in name else 0, 0.2, shape).astype(np.float32)
        writer.add_tensor(name, -abs(values) if name.endswith("ssm_a") else values)
    save(writer)
    return path


def _add_shape(writer, architecture):
    writer.add_context_length(256)
    writer.add_block_count(2)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_head_count(0 if architecture == "mamba" else 1)
    writer.add_layer_norm_rms_eps(1e-5)
    if architecture in ("mamba", "jamba"):
        writer.add_ssm_conv_kernel(KERNEL)
        writer.add_ssm_inner_size(INNER)
        writer.add_ssm_state_size(STATE)
        writer.add_ssm_time_step_rank(RANK)
    if architecture == "jamba":
        writer.add_head_count_kv([0, 1])
    if architecture == "gemma3":
        writer.add_sliding_window(WINDOW)
    if architecture == "bert":
        writer.add_layer_norm_eps(1e-5)
        writer.add_token_type_count(1)
        writer.add_causal_attention(False)
