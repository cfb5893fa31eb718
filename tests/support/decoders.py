"""A language model of one small block, spelled out as Optimum exports Llama."""

import numpy as np

from tests.support.onnx import floats, parse

VOCABULARY, HEADS, SHARED_HEADS, DEPTH = 12, 4, 2, 8
CACHES = {f"past_key_values.0.{kind}": f"present.0.{kind}" for kind in ("key", "value")}


def _heads(name):
    return f"""{name}0 = MatMul(normal, {name}_weights)  {name}1 = Reshape({name}0, split)
        {name} = Transpose<perm = [0, 2, 1, 3]>({name}1)"""


def _rotated(name):
    return f"""{name}_low, {name}_high = Split<axis = -1, num_outputs = 2>({name})  {name}_less = Neg({name}_high)
        {name}_turned = Concat<axis = -1>({name}_less, {name}_low)  {name}_cos = Mul({name}, cosines)
        {name}_sin = Mul({name}_turned, sines)  {name}_rotated = Add({name}_cos, {name}_sin)"""


def _cached(name, new):
    return f""""present.0.{name}" = Concat<axis = -2>("past_key_values.0.{name}", {new})
        {name}_once = Unsqueeze("present.0.{name}", third)  {name}_twice = Expand({name}_once, repeats)
        {name}s = Reshape({name}_twice, joined)"""


def spelled_out_decoder():
    width = HEADS * DEPTH
    pasts = ", ".join(f'float[batch, {SHARED_HEADS}, past, {DEPTH}] "{name}"' for name in CACHES)
    presents = ", ".join(f'float[batch, {SHARED_HEADS}, total, {DEPTH}] "{name}"' for name in CACHES.values())
    text = f"""decoder (int64[batch, new] input_ids, int64[batch, total] attention_mask, int64[batch, new] position_ids,
        {pasts}) => (float[batch, new, {VOCABULARY}] logits, {presents}) {{
        x = Gather(embeddings, input_ids)  squares = Pow(x, square)  mean = ReduceMean(squares, last)
        safe = Add(mean, epsilon)  root = Sqrt(safe)  normal = Div(x, root)
        angles0 = Gather(angles, position_ids)  angles1 = Unsqueeze(angles0, second)
        cosines = Cos(angles1)  sines = Sin(angles1)
        {_heads("q")}  {_heads("k")}  {_heads("v")}  {_rotated("q")}  {_rotated("k")}
        {_cached("key", "k_rotated")}  {_cached("value", "v")}
        sizes = Shape(attention_mask)  count = Gather(sizes, one)  shape = Shape(input_ids)  length = Gather(shape, one)
        before = Sub(count, length)  columns = Range(zero, count, one)  places = Range(before, count, one)
        rows = Unsqueeze(places, second)  causal = LessOrEqual(columns, rows)  marks = Cast<to = 9>(attention_mask)
        real = Unsqueeze(marks, middle)  sees = And(causal, real)  bias = Where(sees, nothing, never)
        turned = Transpose<perm = [0, 1, 3, 2]>(keys)  scores = MatMul(q_rotated, turned)  scaled = Mul(scores, scale)
        masked = Add(scaled, bias)  weights = Softmax(masked)  mixed = MatMul(weights, values)
        by_token = Transpose<perm = [0, 2, 1, 3]>(mixed)  flat = Reshape(by_token, whole)  total = Add(x, flat)
        logits = MatMul(total, head) }}"""
    numbers = {"square": 2, "epsilon": 1e-5, "nothing": 0, "never": -np.inf, "scale": DEPTH**-0.5}
    return parse(
        text,
        **{name: np.float32(number) for name, number in numbers.items()},
        embeddings=floats(VOCABULARY, width),
        head=floats(width, VOCABULARY, seed=1),
        q_weights=floats(width, width) / 4,
        k_weights=floats(width, SHARED_HEADS * DEPTH) / 4,
        v_weights=floats(width, SHARED_HEADS * DEPTH, seed=1) / 4,
        angles=np.tile(np.outer(np.arange(256), 0.3 ** np.arange(DEPTH // 2)), 2).astype(np.float32),
        split=[0, 0, -1, DEPTH],
        repeats=[1, 1, HEADS // SHARED_HEADS, 1, 1],
        joined=[0, HEADS, -1, DEPTH],
        whole=[0, 0, -1],
        zero=0,
        one=1,
        second=[1],
        third=[2],
        middle=[1, 2],
        last=[-1],
    )
