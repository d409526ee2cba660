# Angles are in degrees and SNRs in dB. docs/pipeline.md describes every key.

array:
  sensors: 16
  spacing: 0.5  # wavelengths
  fov: [-60, 60]
  snapshots: 1000

generate:
  grid_step: 1.0
  snr_db: [-15, -10, -5, 0, 5]
  draws: 10  # per pair and SNR
  validation_share: 0.15
  seed: 0

labels:
  sigmoid:
    kind: sigmoid
    w: 0.2
    grid_step: 0.25
  gaussian:
    kind: gaussian
    sigma: 2.0
    grid_step: 0.25
  hard:
    kind: hard
    grid_step: 1.0
  bce:
    kind: bce
    grid_step: 1.0
  sigmoid_off_grid:
    kind: sigmoid
    w: 0.2
    grid_step: 0.25
    off_grid:
      min_separation: 0.25
      snr_db: [-15, 10]
      budget: 1.0  # samples seen, as a multiple of the recipe's

train:
  recipe: fast  # or paper
  seed: 0
  # null keeps the recipe's own value.
  precision: null  # auto, float32 or bfloat16
  epochs: null
  batch_size: null
  learning_rate: null

# The frozen stage behind the shipped weights.
pretrain:
  steps: 24000
  groups: 4
  group_size: 64
  learning_rate: 0.004
  w: 0.4  # output bins
  seed: 0
  population:
    sensors: [3, 4, 6, 8, 12, 16, 16, 24, 32]
    sources: [1, 2, 2, 2, 2, 2, 3, 3, 4, 5, 6, 8]
    power_spread_db: [0, 1.5, 2, 2, 4, 8]
    max_snapshots: 30000
    min_visibility: 3
    max_visibility: 20000
    close_share: 0.6
    min_separation: 0.02  # beamwidths
    max_separation: 2
    correlated_share: 0.2
    imperfect_share: 0.2
    max_gain_error_db: 1.5
    max_phase_error_deg: 15
