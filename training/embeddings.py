"""Word embeddings from a multilingual sentence encoder, computed with NumPy alone."""

from pathlib import Path

import numpy as np
import polars as pl
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors import safe_open
from tokenizers import Tokenizer

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_LAYER_COUNT = _HEAD_COUNT = 12
_BATCH_WORDS = 128

type Array = NDArray[np.float32]


class WordEncoder:
    """The forward pass of `MODEL`, a BERT encoder with mean pooling."""

    def __init__(self, cache_directory: Path) -> None:
        self._cache_directory = cache_directory
        self._tokenizer = Tokenizer.from_pretrained(MODEL).compile()
        with safe_open(hf_hub_download(MODEL, "model.safetensors"), "np") as file:
            self._weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118

    def embed_words(self, words: list[str], cache_name: str) -> Array:
        """Return a unit vector per word, computing only those that the named cache file lacks."""
        path = self._cache_directory / f"{cache_name}.parquet"
        vectors = dict(pl.read_parquet(path).iter_rows()) if path.exists() else {}
        missing = [word for word in dict.fromkeys(words) if word not in vectors]
        if missing:
            ids = [list(self._tokenizer.encode(word).ids) for word in missing]
            table = pl.DataFrame({"word": missing, "ids": ids})
            # Batches of one length need neither padding nor an attention mask.
            for _, group in table.group_by(pl.col("ids").list.len().alias("length")):
                for batch in group.iter_slices(_BATCH_WORDS):
                    outputs = self._encode_batch(np.array(batch["ids"].to_list()))
                    vectors.update(zip(batch["word"], outputs, strict=True))
            matrix = np.array(list(vectors.values()), np.float32)
            path.parent.mkdir(parents=True, exist_ok=True)
            pl.DataFrame({"word": list(vectors), "vector": matrix}).write_parquet(path)
        matrix = np.array([vectors[word] for word in words], np.float32)
        return matrix / np.linalg.norm(matrix, axis=1, keepdims=True)

    def _encode_batch(self, ids: NDArray[np.integer]) -> Array:
        word_count, length = ids.shape
        states = (
            self._weights["embeddings.word_embeddings.weight"][ids]
            + self._weights["embeddings.position_embeddings.weight"][:length]
            + self._weights["embeddings.token_type_embeddings.weight"][0]
        )
        states = self._normalize(states.reshape(ids.size, -1), "embeddings")
        for index in range(_LAYER_COUNT):
            layer = f"encoder.layer.{index}"
            queries, keys, values = (
                self._project(states, f"{layer}.attention.self.{name}")
                .reshape(word_count, length, _HEAD_COUNT, -1)
                .swapaxes(1, 2)
                for name in ("query", "key", "value")
            )
            logits = queries @ keys.swapaxes(2, 3) / keys.shape[-1] ** 0.5
            attention = np.exp(logits - logits.max(axis=-1, keepdims=True))
            attention /= attention.sum(axis=-1, keepdims=True)
            context = (attention @ values).swapaxes(1, 2).reshape(ids.size, -1)
            states += self._project(context, f"{layer}.attention.output.dense")
            states = self._normalize(states, f"{layer}.attention.output")
            hidden = self._project(states, f"{layer}.intermediate.dense")
            # The tanh approximation of GELU.
            hidden *= 0.5 + 0.5 * np.tanh(hidden * (0.7978846 + 0.0356774 * hidden * hidden))
            states += self._project(hidden, f"{layer}.output.dense")
            states = self._normalize(states, f"{layer}.output")
        return states.reshape(word_count, length, -1).mean(axis=1)

    def _project(self, states: Array, name: str) -> Array:
        return states @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _normalize(self, states: Array, name: str) -> Array:
        centered = states - states.mean(axis=1, keepdims=True)
        centered /= np.sqrt((centered * centered).mean(axis=1, keepdims=True) + 1e-12)
        scale, offset = (self._weights[f"{name}.LayerNorm.{key}"] for key in ("weight", "bias"))
        return centered * scale + offset
