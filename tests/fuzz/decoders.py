"""Random blocks of a decoder, with a norm, a rotary embedding, a cache and attention, and random calls of them."""

import numpy as np

import armnn_py as ann
from armnn_py.layers.deferred import DeferredDescriptor

OPEN = -1
CACHES = {"past keys": "keys", "past values": "values"}
_TABLE_ROWS = 700


class RandomDecoder:
    """The numbers of new and of past tokens are open. A cache grows by Concat, or by CacheUpdate to given lengths."""

    def __init__(self, dice):
        self.dice, self.rng, self.network = dice, np.random.default_rng(dice.getrandbits(32)), ann.Network()
        self.dtype = np.dtype(dice.choice(("float32", "float32", "float16")))
        self.batch, self.shared = dice.choice((1, 1, 2)), dice.choice((1, 2, 3))
        self.heads, self.depth = self.shared * dice.choice((1, 2, 3, 5)), dice.choice((2, 6, 8, 18, 32, 66))
        self.has_lengths, self.index_type = self._flag(), dice.choice(("int32", "int64"))
        self.masks = dice.sample(("add", "keep", "drop"), dice.choice((0, 1, 1, 2)))
        self._build()

    def _flag(self):
        return self.dice.random() < 0.5

    def _input(self, name, shape, dtype=None):
        return self.network.add_input(ann.TensorInfo(shape, dtype or self.dtype), name)

    def _normal(self, *shape):
        return self.rng.standard_normal(shape).astype(self.dtype)

    def _deferred(self, make, infos, *inputs):
        def expansion(network, slots):
            network.add(make(*slots), *slots)
            return network.newest.outputs

        return self.network.add_layer(
            DeferredDescriptor("Sized", expansion, len(inputs), len(infos)), inputs, infos
        ).outputs

    def _build(self):
        add, all_heads = self.network.add, self.heads + 2 * self.shared
        x = self._normalized(self._input("x", (self.batch, OPEN, all_heads, self.depth)))
        x = add(ann.TransposeDescriptor((0, 2, 1, 3)), x)
        parts = [(0, self.heads), (self.heads, self.shared), (all_heads - self.shared, self.shared)]
        queries, keys, values = (add(ann.SliceDescriptor((0, at, 0, 0), (-1, size, -1, -1)), x) for at, size in parts)
        queries, keys = self._rotated(queries, keys)
        lengths = self._input("lengths", (self.batch,), self.index_type)
        caches = [self._cached(name, new, lengths) for name, new in zip(CACHES, (keys, values), strict=True)]
        for index, slot in enumerate(self._attended(queries, *caches, lengths)):
            self.network.add_output(slot, f"result {index}")
        for name, slot in zip(CACHES.values(), caches, strict=True):
            self.network.add_output(slot, name)

    def _normalized(self, x):
        if self._flag():
            return self.network.add(ann.LayerNormalizationDescriptor(1e-2), x, *self._normal(2, self.depth))
        gamma = [self._normal(self.depth)] * self._flag()
        return self.network.add(ann.RmsNormalizationDescriptor(1e-2, gamma_enabled=bool(gamma)), x, *gamma)

    def _rotated(self, *tensors):
        width = 2 * self.dice.randint(1, self.depth // 2)
        angles = self._normal(_TABLE_ROWS, self.dice.choice((width, width // 2)))
        descriptor = ann.RotaryEmbeddingDescriptor(width, self._flag(), positions_enabled=True)
        positions = self._input("positions", (self.batch, 1, OPEN), self.index_type)
        return [self.network.add(descriptor, x, np.cos(angles), np.sin(angles), positions) for x in tensors]

    def _cached(self, name, new, lengths):
        past = self._input(name, (self.batch, self.shared, OPEN, self.depth))
        if not self.has_lengths:
            return self.network.add(ann.ConcatDescriptor(2), past, new)

        def update(past, new, lengths):
            return ann.CacheUpdateDescriptor(past.shape[2] + new.shape[2])

        return self._deferred(update, [past.info], past, new, lengths)[0]

    def _attended(self, queries, keys, values, lengths):
        choice, gives_weights = self.dice.choice, self.dice.random() < 0.2
        self._mask_heads = [choice((1, self.heads)) for _ in self.masks]
        operands = [
            self._input(kind, (1, heads, OPEN, OPEN), None if kind == "add" else "bool")
            for kind, heads in zip(self.masks, self._mask_heads, strict=True)
        ]
        operands += [self.network.add(ann.ReshapeDescriptor((self.batch, 1)), lengths)] * self.has_lengths
        descriptor = ann.AttentionDescriptor(
            scale=self.depth**-0.5 / 2,
            softcap=choice((0, 0, 3)),
            masks=self.masks,
            fill=choice((-np.inf, -2)),
            keys_before=choice((-1, -1, 0, 7, 90)),
            keys_after=choice((-1, 0, 0, 2)),
            key_counts_enabled=self.has_lengths,
            zeroes_blind_rows=self._flag(),
            scores_output="weights" if gives_weights else "none",
            sums_in_float32=self._flag(),
        )

        def attention(queries, keys, *others):
            return descriptor.replace(first_position=(0 if self.has_lengths else keys.shape[2]) - queries.shape[2])

        infos = [queries.info, queries.info.with_shape((*queries.shape[:3], OPEN))][: 1 + gives_weights]
        return self._deferred(attention, infos, queries, keys, values, *operands)

    def empty_caches(self):
        return dict.fromkeys(CACHES, np.zeros((self.batch, self.shared, 0, self.depth), self.dtype))

    def call(self, past):
        """The inputs but for the caches. Now and then a position or a length is out of range."""
        count = self.dice.choice((1, 1, 1, 1, 2, 4, 5, 37, 101))
        total, hostile = past + count, (-1, np.iinfo(self.index_type).min, np.iinfo(self.index_type).max)
        positions = np.tile(np.arange(past, total, dtype=self.index_type), (self.batch, 1, 1))
        lengths = np.full(self.batch, total, self.index_type)
        if self.dice.random() < 0.1:
            positions[-1, 0, self.dice.randrange(count)] = self.dice.choice((*hostile, _TABLE_ROWS))
        if self.dice.random() < 0.25:
            lengths[-1] = self.dice.choice((*hostile, 0, total + 1, *[self.dice.randint(1, total)] * 5))
        inputs = {"x": self._normal(self.batch, count, self.heads + 2 * self.shared, self.depth)}
        for kind, heads in zip(self.masks, self._mask_heads, strict=True):
            ends = np.sort(self.rng.integers(0, total + 1, (2, 1, heads, self.dice.choice((1, count)), 1)), axis=0)
            sees = np.broadcast_to(
                (ends[0] <= np.arange(total)) & (np.arange(total) <= ends[1]), (1, heads, count, total)
            )
            inputs[kind] = {"add": np.where(sees, 0, -np.inf).astype(self.dtype), "keep": sees, "drop": ~sees}[kind]
        return inputs | {"positions": positions, "lengths": lengths}
