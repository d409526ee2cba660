# The experiments behind docs/experiments.md. `make experiments` runs them, or ONLY="NAME ...".
# Each gives the stages to reproduce and the keys of params.yaml to set.

shared:
  paper: &paper  # only the scenes that the paper's claims need
    evaluate.studies:
      claims:
        vary: {separation: [1, 2]}
        panels: {snr_db: [0, 5]}
        fixed: {first_angle: -48.1}
  random: &random
    evaluate.studies:
      one: {vary: {snr_db: [5]}, fixed: {separation: 2}}
    evaluate.headlines:
      rmse_2deg_5db: {metric: rmse, scene: {first_angle: -48.1, separation: 2, snr_db: 5}}
      off_grid_rmse_2deg_5db: {metric: rmse, scene: {separation: 2, snr_db: 5}}
      off_grid_separation_rmse_2deg_5db: {metric: separation_rmse, scene: {separation: 2, snr_db: 5}}
      off_grid_rmse_5deg_5db: {metric: rmse, scene: {separation: 5, snr_db: 5}}
      off_grid_rmse_20deg_5db: {metric: rmse, scene: {separation: 20, snr_db: 5}}
      off_grid_rmse_5deg_low_snr: {metric: rmse, scene: {separation: 5, snr_db: -10}}
      off_grid_rmse_5deg_errors:
        metric: rmse
        scene: {separation: 5, snr_db: 5, gain_error_db: 1, phase_error_deg: 10}

runs:
  epochs_1: &longer
    stages: [evaluate@sigmoid, evaluate@hard]
    set: {<<: *paper, train.epochs: 1}
    repeats: true
  epochs_4: {<<: *longer, set: {<<: *paper, train.epochs: 4}}
  epochs_16: {<<: *longer, set: {<<: *paper, train.epochs: 16}}

  float32_seed_0: &single
    stages: [evaluate@sigmoid]
    set: {<<: *paper, train.precision: float32, train.seed: 0}
    repeats: true
  float32_seed_1: {<<: *single, set: {<<: *paper, train.precision: float32, train.seed: 1}}
  float32_seed_2: {<<: *single, set: {<<: *paper, train.precision: float32, train.seed: 2}}
  float32_seed_3: {<<: *single, set: {<<: *paper, train.precision: float32, train.seed: 3}}
  float32_seed_4: {<<: *single, set: {<<: *paper, train.precision: float32, train.seed: 4}}

  hmc_vit: &both
    stages: [evaluate@sigmoid, evaluate@bce]
    set: *random
  low_snr_cnn:
    <<: *both
    set: {<<: *random, labels.sigmoid.network: low_snr_cnn, labels.bce.network: low_snr_cnn}
  mlp: {<<: *both, set: {<<: *random, labels.sigmoid.network: mlp, labels.bce.network: mlp}}
  three_sources: {<<: *both, set: {<<: *random, generate.sources: 3}}
  nested:
    <<: *both
    set: {<<: *random, array.sensors: null, array.spacing: null,
          array.positions: [0, 0.5, 1, 1.5, 3.5, 5.5]}
  sensor_errors:
    <<: *both
    set: {<<: *random, generate.scene: {gain_error_db: 1, phase_error_deg: 10}}
  mixed_count: {stages: [evaluate@sigmoid], set: {<<: *random, generate.sources: [1, 2, 3, 4]}}
