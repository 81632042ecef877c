"""How fast each kind of GPU is taken to train. The peaks are published ones, and csi has been timed on none of them."""

import re
from dataclasses import dataclass

# The shares of a card's peak that training reaches. The first two are a bare CQTNet step's on an H200, in bfloat16 and
# in float32, both against the 16-bit peak. The last is an assumption, for float32 on a card without TF32.
MIXED_SHARE, TF32_SHARE, PLAIN_SHARE = 0.18, 0.07, 0.5


@dataclass(frozen=True)
class CardKind:
    name: str
    half: float  # peak TFLOP/s of its tensor cores on dense 16-bit numbers; 0 if it has none
    single: float = 0  # peak TFLOP/s in float32, given only for a card from before bfloat16

    @property
    def has_bfloat16(self) -> bool:
        return not self.single

    def gflops(self, mixed: bool) -> float:
        """GFLOP a second in training, in mixed precision or in float32."""
        if mixed and self.half:
            return 1e3 * MIXED_SHARE * self.half
        return 1e3 * (TF32_SHARE * self.half if self.has_bfloat16 else PLAIN_SHARE * self.single)


CARD_KINDS = [
    CardKind("B200", 2_250),
    CardKind("GH200", 989),
    CardKind("H200", 989),
    CardKind("H100 PCIe", 756),
    CardKind("H100", 989),
    CardKind("L40S", 362),
    CardKind("L40", 181),
    CardKind("L4", 121),
    CardKind("6000 Ada", 364),
    CardKind("A100", 312),
    CardKind("A40", 150),
    CardKind("A30", 165),
    CardKind("A10G", 70),
    CardKind("A10", 125),
    CardKind("A6000", 155),
    CardKind("A5000", 111),
    CardKind("A4000", 77),
    CardKind("5090", 210),
    CardKind("4090", 165),
    CardKind("4080", 97),
    CardKind("4070", 58),
    CardKind("3090", 71),
    CardKind("3080", 60),
    CardKind("3070", 41),
    CardKind("3060", 25),
    CardKind("V100", 125, 15.7),
    CardKind("T4", 65, 8.1),
    CardKind("Titan RTX", 130, 16.3),
    CardKind("2080", 54, 13.4),
    CardKind("P100", 0, 9.3),
    CardKind("1080", 0, 11.3),
]
ASSUMED = CardKind("A100 (assumed)", 312)


def kind_named(*texts: str) -> CardKind:
    """The slowest kind that any text names, be it a driver's `Tesla V100-SXM2-16GB` or a cluster's `gpu:v100:1`."""

    def names(text: str, kind: CardKind) -> bool:
        before = r"(?<!\d)" if kind.name[0].isdecimal() else r"(?:(?<![a-z])|(?<=rtx)|(?<=gpu))"
        return bool(re.search(before + kind.name.replace(" ", r"[\s_-]?") + r"(?!\d)", text, re.IGNORECASE))

    words = [word for text in texts for word in re.split(r"[,|]", text)]  # Slurm's alternatives
    found = filter(None, (next((kind for kind in CARD_KINDS if names(word, kind)), None) for word in words))
    return min(found, key=lambda kind: kind.gflops(mixed=True), default=ASSUMED)
