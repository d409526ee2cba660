# Angles are in degrees and SNRs in dB. docs/pipeline.md describes every key.

array:
  sensors: 16
  spacing: 0.5  # wavelengths
  positions: null  # of any other line or a ring, in wavelengths; then make the two above null
  fov: [-60, 60]
  snapshots: 1000

generate:
  sources: 2  # or a list of numbers to mix
  scene: {}  # such as {phase_error_deg: 5}: the keys of a study's scene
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
    network: hmc_vit
  gaussian:
    kind: gaussian
    sigma: 2.0
    grid_step: 0.25
    network: hmc_vit
  hard:
    kind: hard
    grid_step: 1.0
    network: hmc_vit
  bce:
    kind: bce
    grid_step: 1.0
    network: hmc_vit
  sigmoid_off_grid:
    kind: sigmoid
    w: 0.2
    grid_step: 0.25
    network: hmc_vit
    off_grid:
      min_separation: 0.4
      snr_db: [-10, 10]
      budget: 1.0  # samples seen, as a multiple of the recipe's

train:
  recipe: fast  # or paper
  seed: 0
  # null keeps the recipe's own value.
  precision: null  # auto, float32 or bfloat16
  epochs: null
  batch_size: null
  learning_rate: null

evaluate:
  trials: 1000  # per scene
  seed: 0
  miss_deg: 3.0  # a larger error counts toward the miss rate
  # The readout in each label's figures and metrics: peaks, interpolated, highest_bins, crossings.
  readouts:
    default: peaks
    sigmoid_off_grid: crossings
  spectrum: {first_angle: -48.1, separation: 2, snr_db: 5}  # Figure 2
  headlines:  # reports/metrics.json
    rmse_2deg_5db:
      metric: rmse
      scene: {first_angle: -48.1, separation: 2, snr_db: 5}
    rmse_20deg_5db:
      metric: rmse
      scene: {first_angle: -48.1, separation: 20, snr_db: 5}
    resolved_1deg_5db:
      metric: resolved
      scene: {first_angle: -48.1, separation: 1, snr_db: 5}
    lobe_free_2deg_5db:
      metric: lobe_free
      scene: {first_angle: -48.1, separation: 2, snr_db: 5}
    near_grid_lobe_free_2deg_5db:
      metric: lobe_free
      scene: {from_whole_degree: 0.1, separation: 2, snr_db: 5}
    near_grid_resolved_1deg_5db:
      metric: resolved
      scene: {from_whole_degree: 0.1, separation: 1, snr_db: 5}
    off_grid_rmse_2deg_5db:
      metric: rmse
      scene: {separation: 2, snr_db: 5}
    off_grid_separation_rmse_1deg_5db:
      metric: separation_rmse
      scene: {separation: 1, snr_db: 5}
    off_grid_resolved_1deg_5db:
      metric: resolved
      scene: {separation: 1, snr_db: 5}
  # The studies in which each label's perfect training is scored too.
  limit_studies: [paper_accuracy, paper_resolution, random_accuracy, random_resolution]
  studies:  # each gives a CSV and a figure; without first_angle the pair is placed at random
    paper_accuracy:  # Figure 3
      vary: {snr_db: [-20, -15, -10, -5, 0, 5]}
      panels: {separation: [2, 20]}
      fixed: {first_angle: -48.1}
    paper_resolution:  # Figure 4
      vary: {separation: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]}
      panels: {snr_db: [0, 5]}
      fixed: {first_angle: -48.1}
      plot: [resolved]
    random_accuracy:
      vary: {snr_db: [-20, -15, -10, -5, 0, 5, 10, 20, 30]}
      panels: {separation: [2, 20]}
    random_resolution:
      vary: {separation: [0.25, 0.5, 1, 1.5, 2, 3, 5, 10]}
      panels: {snr_db: [0, 5]}
      plot: [separation_rmse, resolved]
    rivals:
      vary: {snr_db: [-20, -15, -10, -5, 0, 5, 10, 20, 30]}
      fixed: {separation: 2}
      methods: [sigmoid, bce, sigmoid_off_grid, root_music, ml, sbl, auto]
      readouts: {sigmoid: crossings, bce: highest_bins}
    snapping:
      vary: {first_angle: [-48, -47.9, -47.8, -47.7, -47.6, -47.5, -47.4, -47.3, -47.2, -47.1, -47]}
      fixed: {separation: 2, snr_db: 5}
      plot: [bias, rmse]
      methods: [sigmoid, gaussian, hard, bce, sigmoid_off_grid, root_music, auto]
    power_difference:
      vary: {power_difference_db: [0, 5, 10, 15, 20]}
      fixed: {separation: 5, snr_db: 0}
    snapshots:
      vary: {snapshots: [10, 30, 100, 300, 1000, 3000, 10000]}
      fixed: {separation: 2, snr_db: 5}
    correlation:
      vary: {correlation: [0, 0.1, 0.3, 0.6, 0.9, 1]}
      fixed: {separation: 5, snr_db: 5}
    sensor_errors:
      vary: {phase_error_deg: [0, 1, 2.5, 5, 10], gain_error_db: [0, 0.1, 0.25, 0.5, 1]}
      fixed: {separation: 2, snr_db: 10}

baselines:
  music: {method: music, grid_step: 0.25}  # the paper's
  bartlett: {method: bartlett}
  mvdr: {method: mvdr}
  music_refined: {method: music}
  root_music: {method: root_music}
  root_music_fb: {method: root_music, forward_backward: true}
  root_music_smoothed: {method: root_music, forward_backward: true, subarray_share: 0.75}
  esprit: {method: esprit}
  ml: {method: ml}
  sbl: {method: sbl, studies: [random_accuracy, random_resolution]}
  spice: {method: spice, studies: [random_accuracy, random_resolution]}
  split_beam: {method: split_beam}  # a control: one Bartlett peak, ± 0.25°
  auto: {method: auto}
  esprit_mdl: {method: esprit, counting: true, count_rule: mdl}
  esprit_aic: {method: esprit, counting: true, count_rule: aic}
  auto_counting: {method: auto, counting: true}

custom: {}  # your own methods

report:
  note: null  # a line to print on every figure
  names: {}  # of your methods, in legends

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
