"""Sung test material: plain tones with known notes, and a tiny speech encoder that needs no download."""

import numpy as np
import soundfile
import soxr

TUNE = np.array([[0.3, 0.8, 60.0], [0.95, 1.4, 62.3], [1.55, 2.2, 64.0], [2.5, 3.0, 57.0]])


def tones(notes, rate=16_000, seconds=None):
    time = np.arange(round((seconds or notes[-1, 1] + 0.3) * rate)) / rate
    samples = np.zeros(len(time))
    for onset, offset, pitch in notes:
        shape = np.clip(np.minimum(time - onset, offset + 0.03 - time) / 0.02, 0, 1)
        hertz = 440 * 2 ** ((pitch - 69) / 12)
        samples += shape * sum(np.sin(2 * np.pi * hertz * each * time) / each for each in range(1, 9))
    return (0.2 * samples).astype(np.float32)


def write_clip(audio, labels=None, notes=TUNE, rate=16_000):
    audio.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(audio, tones(notes, rate), rate)
    if labels:
        labels.parent.mkdir(parents=True, exist_ok=True)
        np.savetxt(labels, notes, "%.3f", "\t")
    return audio


def tiny_encoder(folder, kind="wav2vec2"):
    import transformers

    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
    sizes |= {"conv_dim": [8] * 7, "num_conv_pos_embeddings": 4, "num_conv_pos_embedding_groups": 2}
    transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **sizes)).save_pretrained(folder)
    return str(folder)


def with_band(notes, seed):
    """A formant singer, who begins after a second, over an equally loud song that csi's synthesis had no part in."""
    from songs import RATE, song

    from csi.synthesis.voice.formants import sing

    voice = sing(notes + np.array([1, 0.92, 0]), seed, seed)
    band = soxr.resample(song(seed, len(voice) // 16_000 + 1), RATE, 16_000)[: len(voice)]
    return (0.05 * (voice / voice.std() + band / band.std())).astype(np.float32)
