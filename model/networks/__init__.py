"""The networks. A new one is a subclass of `base.Network` and a line here."""

from importlib import import_module
from typing import TYPE_CHECKING

from moodwire.model.errors import ModelError

if TYPE_CHECKING:
    from moodwire.model.networks.base import Network

# Named, not imported: PyTorch and transformers take seconds to load.
NETWORKS = {
    "cemo-lstm": "cemo.CEmoLSTM",
    "t-lstm": "bisense.TextLSTM",
    "e-lstm": "bisense.EmojiLSTM",
    "att-e-lstm": "bisense.AttentionEmojiLSTM",
    "bie-lstm": "bisense.BiSenseLSTM",
    "matt-bie-lstm": "bisense.MultiLevelAttentionLSTM",
    "watt-bie-lstm": "bisense.WordGuidedAttentionLSTM",
    "bert": "transformer.Transformer",
}


def network_class(kind: str) -> type["Network"]:
    if kind not in NETWORKS:
        raise ModelError(f"there is no network {kind!r}; choose from {', '.join(NETWORKS)}")
    module, name = NETWORKS[kind].split(".")
    found: type[Network] = getattr(import_module(f"{__name__}.{module}"), name)
    return found
