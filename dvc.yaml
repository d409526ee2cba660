# Each stage lists exactly the modules that it imports; tests/stages/test_dependencies.py checks.
stages:
  check:
    cmd: python -m stages.check data/checked
    deps:
      - sigdoa/api.py
      - sigdoa/chunks.py
      - sigdoa/errors.py
      - sigdoa/estimators/assessment.py
      - sigdoa/estimators/auto/estimator.py
      - sigdoa/estimators/auto/examination.py
      - sigdoa/estimators/auto/fitting.py
      - sigdoa/estimators/auto/locating.py
      - sigdoa/estimators/auto/prior.py
      - sigdoa/estimators/auto/score_tests.py
      - sigdoa/estimators/auto/selection.py
      - sigdoa/estimators/auto/solution.py
      - sigdoa/estimators/auto/starts.py
      - sigdoa/estimators/batching.py
      - sigdoa/estimators/counting.py
      - sigdoa/estimators/descent.py
      - sigdoa/estimators/inputs.py
      - sigdoa/estimators/learned.py
      - sigdoa/estimators/methods.py
      - sigdoa/estimators/ml.py
      - sigdoa/estimators/polynomials.py
      - sigdoa/estimators/problem.py
      - sigdoa/estimators/result.py
      - sigdoa/estimators/roots.py
      - sigdoa/estimators/spectral.py
      - sigdoa/estimators/subspace.py
      - sigdoa/files.py
      - sigdoa/hardware.py
      - sigdoa/labels.py
      - sigdoa/model/array.py
      - sigdoa/model/band.py
      - sigdoa/model/bounds.py
      - sigdoa/model/concentrated.py
      - sigdoa/model/covariance.py
      - sigdoa/model/goodness.py
      - sigdoa/model/likelihood.py
      - sigdoa/model/sensor_errors.py
      - sigdoa/model/simulation.py
      - sigdoa/networks/hmc_vit.py
      - sigdoa/networks/sector_net.py
      - sigdoa/networks/trained.py
      - sigdoa/networks/weights.py
      - sigdoa/plots/paper.py
      - sigdoa/plots/studies.py
      - sigdoa/plots/style.py
      - sigdoa/readouts.py
      - sigdoa/scoring/claims.py
      - sigdoa/scoring/results.py
      - sigdoa/scoring/scenes.py
      - sigdoa/scoring/scores.py
      - sigdoa/scoring/standings.py
      - sigdoa/scoring/trials.py
      - sigdoa/settings.py
      - sigdoa/training/dataset.py
      - sigdoa/training/feeds.py
      - sigdoa/training/loop.py
      - sigdoa/training/muon.py
      - sigdoa/training/optimisers.py
      - sigdoa/training/pretraining.py
      - sigdoa/training/recipes.py
      - sigdoa/training/variants.py
      - stages/baselines.py
      - stages/check.py
      - stages/checkpoints.py
      - stages/curves.py
      - stages/custom.py
      - stages/experiment.py
      - stages/page.py
      - stages/params.py
      - stages/report.py
      - stages/train.py
    params:
      - params.yaml:
    outs: [data/checked]

  generate:
    cmd: python -m stages.generate data/dataset.h5
    deps:
      - sigdoa/errors.py
      - sigdoa/files.py
      - sigdoa/hardware.py
      - sigdoa/model/array.py
      - sigdoa/model/simulation.py
      - sigdoa/networks/hmc_vit.py
      - sigdoa/settings.py
      - sigdoa/training/dataset.py
      - stages/generate.py
      - stages/params.py
      - data/checked
    params: [array, generate]
    outs: [data/dataset.h5]

  train:
    foreach: ${labels}
    do:
      cmd: python -m stages.train ${key} data/dataset.h5 data/models/${key}.safetensors reports/loss/${key}.csv
      deps:
        - sigdoa/errors.py
        - sigdoa/files.py
        - sigdoa/hardware.py
        - sigdoa/labels.py
        - sigdoa/model/array.py
        - sigdoa/model/simulation.py
        - sigdoa/networks/hmc_vit.py
        - sigdoa/networks/trained.py
        - sigdoa/networks/weights.py
        - sigdoa/settings.py
        - sigdoa/training/dataset.py
        - sigdoa/training/feeds.py
        - sigdoa/training/loop.py
        - sigdoa/training/muon.py
        - sigdoa/training/optimisers.py
        - sigdoa/training/recipes.py
        - sigdoa/training/variants.py
        - stages/checkpoints.py
        - stages/curves.py
        - stages/params.py
        - stages/train.py
        - data/dataset.h5
      params: [train, "labels.${key}"]
      outs:
        - data/models/${key}.safetensors
      plots:
        - reports/loss/${key}.csv: &loss_curve
            cache: false
            x: samples
            y: validation

  evaluate:
    foreach: ${labels}
    do:
      cmd: python -m stages.evaluate ${key} data/models/${key}.safetensors reports/methods/${key} data/estimates/${key}.h5
      deps:
        - sigdoa/errors.py
        - sigdoa/files.py
        - sigdoa/hardware.py
        - sigdoa/labels.py
        - sigdoa/model/array.py
        - sigdoa/model/simulation.py
        - sigdoa/networks/hmc_vit.py
        - sigdoa/networks/trained.py
        - sigdoa/networks/weights.py
        - sigdoa/readouts.py
        - sigdoa/scoring/scenes.py
        - sigdoa/scoring/scores.py
        - sigdoa/scoring/trials.py
        - sigdoa/settings.py
        - stages/evaluate.py
        - stages/experiment.py
        - stages/params.py
        - data/models/${key}.safetensors
      params: [array, evaluate]
      outs: &scores
        - data/estimates/${key}.h5
        - reports/methods/${key}:
            cache: false

  baselines:
    foreach: ${baselines}
    do:
      cmd: python -m stages.baselines ${key} reports/methods/${key} data/estimates/${key}.h5
      deps:
        - sigdoa/api.py
        - sigdoa/chunks.py
        - sigdoa/errors.py
        - sigdoa/estimators/assessment.py
        - sigdoa/estimators/auto/estimator.py
        - sigdoa/estimators/auto/examination.py
        - sigdoa/estimators/auto/fitting.py
        - sigdoa/estimators/auto/locating.py
        - sigdoa/estimators/auto/prior.py
        - sigdoa/estimators/auto/score_tests.py
        - sigdoa/estimators/auto/selection.py
        - sigdoa/estimators/auto/solution.py
        - sigdoa/estimators/auto/starts.py
        - sigdoa/estimators/batching.py
        - sigdoa/estimators/counting.py
        - sigdoa/estimators/descent.py
        - sigdoa/estimators/inputs.py
        - sigdoa/estimators/learned.py
        - sigdoa/estimators/methods.py
        - sigdoa/estimators/ml.py
        - sigdoa/estimators/polynomials.py
        - sigdoa/estimators/problem.py
        - sigdoa/estimators/result.py
        - sigdoa/estimators/roots.py
        - sigdoa/estimators/spectral.py
        - sigdoa/estimators/subspace.py
        - sigdoa/files.py
        - sigdoa/hardware.py
        - sigdoa/labels.py
        - sigdoa/model/array.py
        - sigdoa/model/band.py
        - sigdoa/model/bounds.py
        - sigdoa/model/concentrated.py
        - sigdoa/model/covariance.py
        - sigdoa/model/goodness.py
        - sigdoa/model/likelihood.py
        - sigdoa/model/sensor_errors.py
        - sigdoa/model/simulation.py
        - sigdoa/networks/hmc_vit.py
        - sigdoa/networks/sector_net.py
        - sigdoa/networks/trained.py
        - sigdoa/networks/weights.py
        - sigdoa/readouts.py
        - sigdoa/scoring/scenes.py
        - sigdoa/scoring/scores.py
        - sigdoa/scoring/trials.py
        - sigdoa/settings.py
        - stages/baselines.py
        - stages/experiment.py
        - stages/params.py
        - sigdoa/weights/auto.safetensors
        - data/checked
      params:
        - array
        - evaluate.trials
        - evaluate.seed
        - evaluate.miss_deg
        - evaluate.spectrum
        - evaluate.headlines
        - evaluate.studies
        - baselines.${key}
      outs: *scores

  custom:
    foreach: ${custom}
    do:
      cmd: python -m stages.custom ${key} reports/methods/${key} data/estimates/${key}.h5
      deps:
        - sigdoa/errors.py
        - sigdoa/files.py
        - sigdoa/hardware.py
        - sigdoa/model/array.py
        - sigdoa/model/simulation.py
        - sigdoa/scoring/scenes.py
        - sigdoa/scoring/scores.py
        - sigdoa/scoring/trials.py
        - sigdoa/settings.py
        - stages/custom.py
        - stages/experiment.py
        - stages/params.py
        - ${item.file}
        - data/checked
      params: [array, evaluate, "custom.${key}"]
      outs: *scores

  bound:
    cmd: python -m stages.bound reports/bound.csv
    deps:
      - sigdoa/chunks.py
      - sigdoa/errors.py
      - sigdoa/files.py
      - sigdoa/hardware.py
      - sigdoa/model/array.py
      - sigdoa/model/bounds.py
      - sigdoa/model/concentrated.py
      - sigdoa/model/covariance.py
      - sigdoa/model/likelihood.py
      - sigdoa/model/sensor_errors.py
      - sigdoa/model/simulation.py
      - sigdoa/scoring/scenes.py
      - sigdoa/scoring/scores.py
      - sigdoa/scoring/trials.py
      - sigdoa/settings.py
      - stages/bound.py
      - stages/experiment.py
      - stages/params.py
      - data/checked
    params: [array, evaluate]
    outs:
      - reports/bound.csv:
          cache: false

  report:
    cmd: python -m stages.report reports
    deps:
      - sigdoa/errors.py
      - sigdoa/files.py
      - sigdoa/hardware.py
      - sigdoa/labels.py
      - sigdoa/model/array.py
      - sigdoa/model/simulation.py
      - sigdoa/plots/paper.py
      - sigdoa/plots/studies.py
      - sigdoa/plots/style.py
      - sigdoa/readouts.py
      - sigdoa/scoring/claims.py
      - sigdoa/scoring/results.py
      - sigdoa/scoring/scenes.py
      - sigdoa/scoring/scores.py
      - sigdoa/scoring/standings.py
      - sigdoa/scoring/trials.py
      - sigdoa/settings.py
      - stages/experiment.py
      - stages/page.py
      - stages/params.py
      - stages/report.py
      - reports/methods
      - reports/bound.csv
    params: [array, labels, evaluate, baselines, custom, report]
    outs:
      - reports/README.md: {cache: false}
      - reports/claims.csv: {cache: false}
      - reports/readouts.csv: {cache: false}
      - reports/studies: {cache: false}
      - reports/figures: {cache: false}
      - reports/print: {cache: false}
    metrics:
      - reports/metrics.json: {cache: false}

  pretrain:
    frozen: true
    cmd: python -m stages.pretrain sigdoa/weights/auto.safetensors reports/pretrain_loss.csv
    deps:
      - sigdoa/errors.py
      - sigdoa/files.py
      - sigdoa/hardware.py
      - sigdoa/labels.py
      - sigdoa/model/array.py
      - sigdoa/model/simulation.py
      - sigdoa/networks/sector_net.py
      - sigdoa/networks/weights.py
      - sigdoa/settings.py
      - sigdoa/training/loop.py
      - sigdoa/training/muon.py
      - sigdoa/training/optimisers.py
      - sigdoa/training/pretraining.py
      - stages/checkpoints.py
      - stages/curves.py
      - stages/params.py
      - stages/pretrain.py
    params: [pretrain]
    outs:
      - sigdoa/weights/auto.safetensors: {cache: false}
    plots:
      - reports/pretrain_loss.csv: *loss_curve

plots:
  - reports/figures
  - reports/studies/paper_accuracy.csv: &accuracy
      template: stages/by_method.json
      x: snr_db
      y: rmse
  - reports/studies/random_accuracy.csv: *accuracy
  - reports/studies/paper_resolution.csv: &resolution
      template: stages/by_method.json
      x: separation
      y: resolved
  - reports/studies/random_resolution.csv: *resolution
