# Each stage lists only the params and code it uses, so a change re-runs no more than it must.
# Scene flow builds on flow, which is why parts of flow/ stand beside ${task}/.
stages:
  prepare:
    cmd: python3 stages/prepare.py
    params:
      - task
      - data
    deps:
      - ${data.path}
      - stages/prepare.py
      - src/vection/${task}/data
      - src/vection/datasets
      - src/vection/driving/simulator
      - src/vection/flow/data
      - src/vection/formats
      - src/vection/params
    outs:
      - data/prepared
    metrics:
      - metrics/prepare.json: {cache: false}

  train:
    cmd: python3 stages/train.py
    params:
      - task
      - baseLR
      - batchSize
      - iterations
      - seed
      - initFrom
      - resumeFrom
      - printFreq
      - valFreq
      - visFreq
      - snapFreq
      - augment
      - model
      - loss
      - optimizer
      - schedule
      - runtime
    deps:
      - data/prepared
      - models
      - stages/train.py
      - src/vection/${task}/data
      - src/vection/${task}/learning.py
      - src/vection/${task}/losses
      - src/vection/${task}/metrics.py
      - src/vection/${task}/models
      - src/vection/${task}/scoring.py
      - src/vection/augment
      - src/vection/datasets
      - src/vection/flow/data
      - src/vection/flow/losses
      - src/vection/flow/models
      - src/vection/formats
      - src/vection/ops
      - src/vection/params
      - src/vection/pretrained/checkpoint.npz
      - src/vection/runs
      - src/vection/training
    outs:
      - outputs/checkpoints
      - outputs/logs
      - outputs/model.keras
      - metrics/curves.csv: {cache: false}
      - metrics/validation.csv: {cache: false}
    metrics:
      - metrics/train.json: {cache: false}

  evaluate:
    cmd: python3 stages/evaluate.py
    params:
      - task
      - initFrom
      - resumeFrom
      - data
      - model
      - evaluate
    deps:
      - ${evaluate.path}
      - data/prepared
      - outputs/checkpoints
      - outputs/model.keras
      - stages/evaluate.py
      - src/vection/${task}
      - src/vection/evaluation
      - src/vection/flow
      - src/vection/report
    outs:
      - outputs/evaluation
    metrics:
      - metrics/evaluate.json: {cache: false}

  export:
    cmd: python3 stages/export.py
    params:
      - params.yaml: # The model card holds every setting. This also catches a misspelt key.
    deps:
      - metrics/evaluate.json
      - outputs/evaluation
      - outputs/model.keras
      - stages/export.py
      - src/vection/export
      - src/vection/inference
    outs:
      - outputs/export
    metrics:
      - metrics/export.json: {cache: false}

plots:
  - Training loss:
      x: step
      y: {metrics/curves.csv: loss}
  - Validation error:
      x: step
      y: {metrics/validation.csv: error}
