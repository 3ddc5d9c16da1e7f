"""Draw the README's picture: python docs/picture.py."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from apperceive.experiments.demo_signals import heartbeat
from apperceive.radar import Target, detect, simulate
from apperceive.signals import denoise
from apperceive.vision import Cortex, stimuli

figure = Figure((11, 3.2), layout="constrained")
signals, radar, vision = figure.subplots(1, 3, width_ratios=(4, 4, 3))

beat = heartbeat()
shown = slice(0, int(3 * beat.sample_rate))
seconds = np.arange(shown.stop) / beat.sample_rate
signals.plot(seconds, beat.noisy[shown], color="0.75", linewidth=0.6, label="Input")
signals.plot(seconds, denoise(beat.noisy)[shown], color="tab:orange", label="denoise")
signals.set(title="A noisy signal, cleaned", xlabel="Time (s)", ylabel="Amplitude")
signals.legend(loc="lower right", ncols=2)

sea = simulate("moderate", Target(bin=3, scr_db=-8), duration=20, n_bins=8).recording
track = detect(sea).tracks[0]
power = radar.specgram(sea.samples[:, 3], NFFT=256, Fs=sea.prf, cmap="gray_r", detrend="mean")
power[-1].set_clim(np.percentile(10 * np.log10(power[0]), [70, 99.9]))
radar.plot(track.times, track.doppler, ".", color="tab:orange", markersize=3, label="detect")
radar.set(title="A weak target in the sea, tracked", xlabel="Time (s)", ylabel="Doppler (Hz)")
radar.set_ylim(-80, 160)
radar.legend(loc="lower right")

kanizsa = stimuli.kanizsa("square", support=0.55, tilt=12)
percept = Cortex().fit(*stimuli.shapes()).perceive(kanizsa)
rows, columns = np.nonzero(percept.inferred.max(axis=2) > 0.5)
vision.imshow(kanizsa.image, cmap="gray")
vision.plot(columns, rows, ".", color="tab:orange", markersize=2.5)
vision.set(title="Missing contours, inferred", xticks=[], yticks=[])

figure.savefig(Path(__file__).with_suffix(".png"), dpi=90)
