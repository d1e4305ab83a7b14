# A stage runs again when its settings, its inputs or one of its folders of code changes.
stages:
  prepare:
    cmd: python3 stages/prepare.py
    params: [task, data]
    deps:
      - ${data.path}
      - models
      - stages/prepare.py
      - uv.lock
      - src/vection/pipeline.py
      - src/vection/core
      - src/vection/formats
      - src/vection/params
      - src/vection/checkpoints
      - src/vection/geometry/__init__.py
      - src/vection/geometry/image
      - src/vection/data
      - src/vection/metrics
      - src/vection/labelling
      - src/vection/pretrained
    outs: [data/prepared]
    metrics: [metrics/prepare.json: {cache: false}]

  train:
    cmd: python3 stages/train.py
    params: [task, baseLR, batchSize, iterations, seed, initFrom, resumeFrom, printFreq, valFreq,
             visFreq, snapFreq, augment, model, loss, optimizer, schedule, runtime]
    deps:
      - data/prepared
      - models
      - stages/train.py
      - uv.lock
      - src/vection/pipeline.py
      - src/vection/core
      - src/vection/formats
      - src/vection/params
      - src/vection/checkpoints
      - src/vection/geometry/__init__.py
      - src/vection/geometry/image
      - src/vection/data
      - src/vection/metrics
      - src/vection/models
      - src/vection/training
      - src/vection/pretrained
    outs:
      - outputs/checkpoints
      - outputs/logs
      - outputs/model.keras
    metrics: [metrics/train.json: {cache: false}]
    # Listed under `outs`, these two would turn off DVC's run cache for this stage.
    plots:
      - metrics/curves.csv: {cache: false, title: Training loss, x: step, y: loss}
      - metrics/validation.csv: {cache: false, title: Validation error, x: step, y: error}

  # These two take seconds or minutes, so they depend on all of the code.
  evaluate:
    cmd: python3 stages/evaluate.py
    params: [task, initFrom, resumeFrom, data, model, evaluate]
    deps: ["${evaluate.path}", data/prepared, outputs/checkpoints, outputs/model.keras,
           stages/evaluate.py, uv.lock, src]
    outs: [outputs/evaluation]
    metrics: [metrics/evaluate.json: {cache: false}]

  export:
    cmd: python3 stages/export.py
    params: [{params.yaml: }]  # The model card holds every setting.
    deps: [metrics/evaluate.json, outputs/checkpoints, outputs/evaluation, outputs/model.keras,
           stages/export.py, uv.lock, src]
    outs: [outputs/export, metrics/export.json: {cache: false}]
