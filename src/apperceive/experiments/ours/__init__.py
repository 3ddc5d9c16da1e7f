"""What this package adds to the theses, tested in the same way."""

from apperceive.experiments.ours import attention, completion, detection

EXPERIMENTS = (
    attention.adaptive_attention,
    detection.without_labels,
    completion.without_clamping,
    completion.controls,
)
