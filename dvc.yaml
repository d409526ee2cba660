# Each stage's dependencies cover what it imports; tests/stages/test_dependencies.py checks.
# `train` sees its own code through a hash in data/inputs, which leaves out comments and messages.
# It sees the signal model only through the bytes of its datasets and, if its network takes
# snapshots, through a hash of some. A saved model's baseline sees sigdoa/learning through a hash too.
stages:
  check:
    cmd: python -m stages.check data/checked data/scenes.json data/inputs data/links
    deps: [sigdoa, stages]
    params:
      - params.yaml:
    outs: [data/checked, data/scenes.json, data/inputs, {data/links: {cache: false}}]

  generate:
    cmd: python -m stages.generate data/inputs/_generate.json data/dataset.h5
    deps: [stages/generate.py, stages/shared/params.py, sigdoa/learning/designs.py,
           sigdoa/learning/dataset.py, sigdoa/learning/measured.py, sigdoa/io/labelled.py,
           sigdoa/model, sigdoa/support, data/checked, data/inputs/_generate.json]
    params: [array, generate]
    outs: [data/dataset.h5]

  off_grid:
    foreach: ${labels}
    do:
      cmd: python -m stages.off_grid ${key} data/off_grid/${key}.h5
      deps: [stages/off_grid.py, stages/shared/params.py, sigdoa/learning/designs.py,
             sigdoa/learning/dataset.py, sigdoa/model, sigdoa/support, data/checked,
             data/inputs/_generate.json, "data/inputs/${key}.off_grid.json"]
      params: [array, generate]
      outs: ["data/off_grid/${key}.h5"]

  train:
    foreach: ${labels}
    do:
      cmd: >-
        python -m stages.train ${key} data/inputs/${key}.json data/dataset.h5 data/off_grid/${key}.h5
        data/models/${key}.safetensors reports/loss/${key}.csv
      deps: ["data/inputs/${key}.json", data/dataset.h5, "data/off_grid/${key}.h5"]
      params: [train, "labels.${key}"]
      outs: ["data/models/${key}.safetensors"]
      plots:
        - reports/loss/${key}.csv: &loss_curve {cache: false, x: samples, y: validation}

  evaluate:
    foreach: ${labels}
    do:
      cmd: >-
        python -m stages.evaluate ${key} data/scenes.json data/inputs/${key}.scoring.json
        data/models/${key}.safetensors data/dataset.h5 data/off_grid/${key}.h5
        reports/methods/${key} data/estimates/${key}.h5
      deps: [stages/evaluate.py, stages/shared/reading.py, stages/shared/variants.py,
             stages/shared/spectra.py, sigdoa/evaluation/shapes.py, sigdoa/learning,
             stages/shared/scoring.py, stages/shared/params.py, sigdoa/evaluation/scenes.py,
             sigdoa/evaluation/scores.py, sigdoa/evaluation/trials.py, sigdoa/io/labelled.py,
             sigdoa/model, sigdoa/support, data/scenes.json, "data/inputs/${key}.json",
             "data/inputs/${key}.scoring.json", "data/models/${key}.safetensors", data/dataset.h5,
             "data/off_grid/${key}.h5"]
      outs: &scores
        - data/estimates/${key}.h5
        - reports/methods/${key}: {cache: false}

  limit:
    cmd: >-
      python -m stages.limit data/scenes.json data/inputs/_limits.json data/dataset.h5
      reports/limits data/limits
    deps: [stages/limit.py, stages/shared/reading.py, stages/shared/variants.py,
           stages/shared/spectra.py, sigdoa/evaluation/shapes.py, sigdoa/evaluation/results.py,
           sigdoa/learning, stages/shared/scoring.py, stages/shared/params.py,
           sigdoa/evaluation/scenes.py, sigdoa/evaluation/scores.py, sigdoa/evaluation/trials.py,
           sigdoa/io/labelled.py, sigdoa/model, sigdoa/support, data/scenes.json,
           data/inputs/_limits.json, data/dataset.h5]
    params: [generate, labels]
    outs:
      - data/limits
      - reports/limits: {cache: false}

  baselines:
    foreach: ${baselines}
    do:
      cmd: >-
        python -m stages.baselines ${key} data/scenes.json data/inputs/${key}.json
        reports/methods/${key} data/estimates/${key}.h5
      deps: [stages/baselines.py, stages/shared/spectra.py, sigdoa/evaluation/shapes.py,
             sigdoa/api.py, sigdoa/estimators, sigdoa/frontend/observation.py,
             sigdoa/io/recording.py, sigdoa/io/responses.py, sigdoa/weights,
             stages/shared/scoring.py, stages/shared/params.py, sigdoa/evaluation/scenes.py,
             sigdoa/evaluation/scores.py, sigdoa/evaluation/trials.py, sigdoa/io/labelled.py,
             sigdoa/model, sigdoa/support, data/scenes.json, "data/inputs/${key}.json"]
      params: ["baselines.${key}"]
      outs: *scores

  custom:
    foreach: ${custom}
    do:
      cmd: >-
        python -m stages.custom ${key} data/scenes.json data/inputs/${key}.json
        reports/methods/${key} data/estimates/${key}.h5
      deps: [stages/custom.py, sigdoa/estimators/user_methods.py, sigdoa/estimators/counting.py,
             sigdoa/estimators/problem.py, stages/shared/scoring.py, stages/shared/params.py,
             sigdoa/evaluation/scenes.py, sigdoa/evaluation/scores.py, sigdoa/evaluation/trials.py,
             sigdoa/io/labelled.py, sigdoa/model, sigdoa/support, data/scenes.json,
             "data/inputs/${key}.json", "${item.file}"]
      params: ["custom.${key}"]
      outs: *scores

  bound:
    cmd: python -m stages.bound data/scenes.json reports/bound.csv
    deps: [stages/bound.py, stages/shared/scoring.py, stages/shared/params.py,
           sigdoa/evaluation/scenes.py, sigdoa/evaluation/scores.py, sigdoa/evaluation/trials.py,
           sigdoa/io/labelled.py, sigdoa/model, sigdoa/support, data/scenes.json]
    outs:
      - reports/bound.csv: {cache: false}

  report:
    cmd: >-
      python -m stages.report data/scenes.json reports reports/experiments/verdicts.csv
      reports/experiments/learning.csv
    deps: [sigdoa, stages, reports/methods, reports/limits, reports/loss, reports/bound.csv,
           reports/experiments/verdicts.csv, reports/experiments/learning.csv, data/scenes.json]
    params: [array, generate, labels, evaluate, baselines, custom, report]
    outs:
      - reports/README.md: {cache: false}
      - reports/claims.csv: {cache: false}
      - reports/learning.csv: {cache: false}
      - reports/readouts.csv: {cache: false}
      - reports/studies: {cache: false}
      - reports/figures: {cache: false}
      - reports/print: {cache: false}
    metrics:
      - reports/metrics.json: {cache: false}

  pretrain:
    frozen: true
    cmd: python -m stages.pretrain sigdoa/weights/auto.safetensors reports/pretrain_loss.csv
    deps: [stages/pretrain.py, stages/shared/checkpoints.py, stages/shared/curves.py,
           stages/shared/params.py, sigdoa/estimators/auto/network.py, sigdoa/learning,
           sigdoa/model, sigdoa/support]
    params: [pretrain]
    outs:
      - sigdoa/weights/auto.safetensors: {cache: false}
    plots:
      - reports/pretrain_loss.csv: *loss_curve

plots:
  - reports/figures
  - reports/studies/paper_accuracy.csv: &accuracy
      {template: stages/by_method.json, x: snr_db, y: rmse}
  - reports/studies/random_accuracy.csv: *accuracy
  - reports/studies/paper_resolution.csv: &resolution
      {template: stages/by_method.json, x: separation, y: resolved}
  - reports/studies/random_resolution.csv: *resolution
