stages:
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
        - reports/loss/${key}.csv:
            cache: false
            x: samples
            y: validation
            title: Loss of ${key}

  pretrain:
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
      - sigdoa/training/optimisers.py
      - sigdoa/training/pretraining.py
      - stages/checkpoints.py
      - stages/curves.py
      - stages/params.py
      - stages/pretrain.py
    params: [pretrain]
    outs:
      - sigdoa/weights/auto.safetensors:
          cache: false
    plots:
      - reports/pretrain_loss.csv:
          cache: false
          x: samples
          y: validation
          title: Loss of the network inside auto
