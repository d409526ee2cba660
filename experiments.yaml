# The experiments behind docs/experiments.md. `make experiments` runs them, or ONLY="NAME ...".
# Each gives the stages to reproduce and the keys of params.yaml to set.

shared:
  paper: &paper  # only the scenes that the paper's claims need
    evaluate.studies:
      paper_accuracy:
        vary: {snr_db: [-20, -15, -10, -5, 0, 5]}
        panels: {separation: [2, 20]}
        fixed: {first_angle: -48.1}
      paper_resolution:
        vary: {separation: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]}
        panels: {snr_db: [0, 5]}
        fixed: {first_angle: -48.1}
  random: &random
    evaluate.studies:
      one: {vary: {snr_db: [5]}, fixed: {separation: 2}}
    evaluate.headlines:
      off_grid_rmse_2deg_5db: {metric: rmse, scene: {separation: 2, snr_db: 5}}
      off_grid_rmse_5deg_5db: {metric: rmse, scene: {separation: 5, snr_db: 5}}

  # The rivals' sizes and rates were chosen on validation data. Their epochs take equally long.
  coherent: &coherent
    array: {sensors: 8, spacing: 0.5, fov: [-60, 60], snapshots: 100}
    generate:
      sources: [2, 3, 4]
      scene: {correlation: 1}
      min_separation: 5
      grid_step: 1
      snr_db: [0, 5, 10]
      draws: 15
      validation_share: 0.05
      seed: 0
    labels:
      sigmoid: {kind: sigmoid, w: 1, grid_step: 0.25, train: {epochs: 0.3}}
      subspace_net:
        kind: gridless
        network: {kind: subspace_net, lags: 1}
        train: {epochs: 1.15}
      da_music:
        kind: gridless
        network: {kind: da_music, state: 64, width: 128, stride: 2}
        train: {epochs: 1.4}
    evaluate.readouts: {default: crossings}
    evaluate.spectrum: &pair {min_separation: 5, correlation: 1, snr_db: 10}
    evaluate.studies:
      one: {vary: {sources: [2]}, fixed: *pair}
    evaluate.headlines:
      coherent_2_0db: {metric: rmse, scene: {<<: *pair, sources: 2, snr_db: 0}}
      coherent_3_0db: {metric: rmse, scene: {<<: *pair, sources: 3, snr_db: 0}}
      coherent_4_0db: {metric: rmse, scene: {<<: *pair, sources: 4, snr_db: 0}}
      coherent_2_10db: {metric: rmse, scene: {<<: *pair, sources: 2}}
      coherent_3_10db: {metric: rmse, scene: {<<: *pair, sources: 3}}
      coherent_4_10db: {metric: rmse, scene: {<<: *pair, sources: 4}}
  rivals: &rivals  # on the paper's scene
    generate.validation_share: 0.02
    labels:
      subspace_net:
        kind: gridless
        network: {kind: subspace_net, lags: 1, width: 8}
        train: {epochs: 0.4, batch_size: 32}
      da_music:
        kind: gridless
        network: {kind: da_music, state: 64, width: 128, stride: 2}
        train: {epochs: 0.12, batch_size: 32, learning_rate: 0.01}
    evaluate.readouts: {default: peaks}
    evaluate.studies:
      one: {vary: {snr_db: [5]}, fixed: {separation: 2}}

runs:
  paper_8_epochs: &sigmoid
    stages: [evaluate@sigmoid]
    set: {<<: *paper, train.recipe: paper, train.epochs: 8}
    repeats: true

  seed_1:
    stages: [evaluate@sigmoid, evaluate@gaussian]
    set: {<<: *paper, train.seed: 1}
    repeats: true
  seed_2: {<<: *sigmoid, set: {<<: *paper, train.seed: 2}}
  seed_3: {<<: *sigmoid, set: {<<: *paper, train.seed: 3}}
  seed_4: {<<: *sigmoid, set: {<<: *paper, train.seed: 4}}

  float32_seed_0: {<<: *sigmoid, set: {<<: *paper, train.precision: float32, train.seed: 0}}
  float32_seed_1: {<<: *sigmoid, set: {<<: *paper, train.precision: float32, train.seed: 1}}
  float32_seed_2: {<<: *sigmoid, set: {<<: *paper, train.precision: float32, train.seed: 2}}
  float32_seed_3: {<<: *sigmoid, set: {<<: *paper, train.precision: float32, train.seed: 3}}
  float32_seed_4: {<<: *sigmoid, set: {<<: *paper, train.precision: float32, train.seed: 4}}

  mlp:
    stages: [evaluate@sigmoid, evaluate@bce]
    set: {<<: *random, labels.sigmoid.network: mlp, labels.bce.network: mlp}

  coherent_seed_0: &networks
    stages: [evaluate@sigmoid, evaluate@subspace_net, evaluate@da_music]
    set: {<<: *coherent, train.seed: 0}
  coherent_seed_1: {<<: *networks, set: {<<: *coherent, train.seed: 1}}
  coherent_seed_2: {<<: *networks, set: {<<: *coherent, train.seed: 2}}
  coherent_baselines:
    stages: [baselines@root_music, baselines@root_music_smoothed, baselines@ml, baselines@auto]
    set: *coherent

  rivals_seed_0: &two
    stages: [evaluate@subspace_net, evaluate@da_music]
    set: {<<: *rivals, train.seed: 0}
  rivals_seed_1: {<<: *two, set: {<<: *rivals, train.seed: 1}}
  rivals_seed_2: {<<: *two, set: {<<: *rivals, train.seed: 2}}
