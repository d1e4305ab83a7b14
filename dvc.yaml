# Each stage lists only the params and code it uses, so a change re-runs no more than it must.
# `python -m tests.pipeline.dependencies` keeps the lists of imports true.
stages:
  prepare:
    cmd: python3 stages/prepare.py
    params:
      - task
      - data
    deps:
      - ${data.path}
      - models # For data.teacher. Its labels rest on its weights, so no network's code is listed.
      - stages/prepare.py
      - stages/environment.py
      - uv.lock
      - src/vection/pretrained/checkpoint.npz
      # What the stage imports:
      - src/vection/__init__.py
      - src/vection/choice.py
      - src/vection/console.py
      - src/vection/datasets
      - src/vection/driving/__init__.py
      - src/vection/driving/data
      - src/vection/driving/layouts
      - src/vection/driving/settings.py
      - src/vection/driving/simulator/__init__.py
      - src/vection/driving/simulator/camera.py
      - src/vection/driving/simulator/environment.py
      - src/vection/driving/simulator/expert.py
      - src/vection/driving/simulator/junctions.py
      - src/vection/driving/simulator/roads.py
      - src/vection/driving/simulator/routes.py
      - src/vection/driving/simulator/solids.py
      - src/vection/driving/simulator/traffic.py
      - src/vection/driving/simulator/trials.py
      - src/vection/driving/simulator/weather.py
      - src/vection/flow/__init__.py
      - src/vection/flow/baselines.py
      - src/vection/flow/colour.py
      - src/vection/flow/cuts.py
      - src/vection/flow/data
      - src/vection/flow/layouts
      - src/vection/flow/metrics.py
      - src/vection/flow/remixing.py
      - src/vection/flow/settings.py
      - src/vection/flow/teaching.py
      - src/vection/formats/__init__.py
      - src/vection/formats/arrays.py
      - src/vection/formats/bit_depth.py
      - src/vection/formats/calibration.py
      - src/vection/formats/containers.py
      - src/vection/formats/disparity.py
      - src/vection/formats/files.py
      - src/vection/formats/flow.py
      - src/vection/formats/frame_names.py
      - src/vection/formats/images.py
      - src/vection/formats/marks.py
      - src/vection/formats/named_numbers.py
      - src/vection/formats/spelling.py
      - src/vection/formats/tables.py
      - src/vection/formats/text.py
      - src/vection/formats/timestamps.py
      - src/vection/formats/video.py
      - src/vection/inference/__init__.py
      - src/vection/inference/warping.py
      - src/vection/params/__init__.py
      - src/vection/params/loading.py
      - src/vection/params/own_code.py
      - src/vection/params/schema.py
      - src/vection/params/section.py
      - src/vection/params/yaml_file.py
      - src/vection/paths.py
      - src/vection/runs/__init__.py
      - src/vection/runs/checkpoints.py
      - src/vection/runs/workspace.py
      - src/vection/sceneflow/__init__.py
      - src/vection/sceneflow/data
      - src/vection/sceneflow/geometry.py
      - src/vection/sceneflow/layouts
      - src/vection/sceneflow/settings.py
      - src/vection/sceneflow/teaching.py
      - src/vection/tasks.py
      - src/vection/teaching/__init__.py
      - src/vection/teaching/choosing.py
      - src/vection/teaching/labelling.py
      - src/vection/teaching/task.py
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
      - stages/environment.py
      - uv.lock
      - src/vection/pretrained/checkpoint.npz
      - src/vection/pretrained/compact/checkpoint.npz
      # What the stage imports:
      - src/vection/${task}/data
      - src/vection/${task}/learning.py
      - src/vection/${task}/losses
      - src/vection/${task}/metrics.py
      - src/vection/${task}/models
      - src/vection/${task}/pictures.py
      - src/vection/__init__.py
      - src/vection/augment
      - src/vection/console.py
      - src/vection/datasets/__init__.py
      - src/vection/datasets/manifest.py
      - src/vection/datasets/model_labels.py
      - src/vection/datasets/unwatched.py
      - src/vection/driving/__init__.py
      - src/vection/driving/settings.py
      - src/vection/flow/__init__.py
      - src/vection/flow/colour.py
      - src/vection/flow/data
      - src/vection/flow/losses/__init__.py
      - src/vection/flow/losses/supervised.py
      - src/vection/flow/metrics.py
      - src/vection/flow/models/__init__.py
      - src/vection/flow/models/base.py
      - src/vection/flow/models/blocks.py
      - src/vection/flow/models/compact.py
      - src/vection/flow/models/matching.py
      - src/vection/flow/models/pwcnet.py
      - src/vection/flow/models/scout
      - src/vection/flow/pictures.py
      - src/vection/flow/settings.py
      - src/vection/formats/__init__.py
      - src/vection/formats/arrays.py
      - src/vection/formats/bit_depth.py
      - src/vection/formats/calibration.py
      - src/vection/formats/disparity.py
      - src/vection/formats/files.py
      - src/vection/formats/flow.py
      - src/vection/formats/images.py
      - src/vection/formats/named_numbers.py
      - src/vection/formats/text.py
      - src/vection/ops
      - src/vection/params/__init__.py
      - src/vection/params/loading.py
      - src/vection/params/own_code.py
      - src/vection/params/schema.py
      - src/vection/params/section.py
      - src/vection/params/yaml_file.py
      - src/vection/paths.py
      - src/vection/runs/__init__.py
      - src/vection/runs/checkpoints.py
      - src/vection/runs/fingerprint.py
      - src/vection/runs/outcome.py
      - src/vection/runs/workspace.py
      - src/vection/sceneflow/__init__.py
      - src/vection/sceneflow/geometry.py
      - src/vection/sceneflow/settings.py
      - src/vection/scoring.py
      - src/vection/tasks.py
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
      - stages/environment.py
      - uv.lock
      # What the stage imports:
      - src/vection/${task}/data
      - src/vection/${task}/evaluation.py
      - src/vection/${task}/layouts
      - src/vection/${task}/learning.py
      - src/vection/${task}/losses
      - src/vection/${task}/metrics.py
      - src/vection/${task}/models
      - src/vection/${task}/pictures.py
      - src/vection/__init__.py
      - src/vection/augment
      - src/vection/choice.py
      - src/vection/console.py
      - src/vection/datasets
      - src/vection/driving/__init__.py
      - src/vection/driving/settings.py
      - src/vection/driving/simulator
      - src/vection/evaluation
      - src/vection/flow/__init__.py
      - src/vection/flow/baselines.py
      - src/vection/flow/colour.py
      - src/vection/flow/cuts.py
      - src/vection/flow/data
      - src/vection/flow/evaluation.py
      - src/vection/flow/layouts
      - src/vection/flow/losses/__init__.py
      - src/vection/flow/losses/supervised.py
      - src/vection/flow/metrics.py
      - src/vection/flow/models/__init__.py
      - src/vection/flow/models/base.py
      - src/vection/flow/models/blocks.py
      - src/vection/flow/models/compact.py
      - src/vection/flow/models/matching.py
      - src/vection/flow/models/pwcnet.py
      - src/vection/flow/models/scout
      - src/vection/flow/pictures.py
      - src/vection/flow/settings.py
      - src/vection/formats/__init__.py
      - src/vection/formats/arrays.py
      - src/vection/formats/bit_depth.py
      - src/vection/formats/calibration.py
      - src/vection/formats/containers.py
      - src/vection/formats/disparity.py
      - src/vection/formats/files.py
      - src/vection/formats/flow.py
      - src/vection/formats/frame_names.py
      - src/vection/formats/images.py
      - src/vection/formats/marks.py
      - src/vection/formats/named_numbers.py
      - src/vection/formats/spelling.py
      - src/vection/formats/tables.py
      - src/vection/formats/text.py
      - src/vection/formats/timestamps.py
      - src/vection/formats/video.py
      - src/vection/ops
      - src/vection/params/__init__.py
      - src/vection/params/loading.py
      - src/vection/params/own_code.py
      - src/vection/params/schema.py
      - src/vection/params/section.py
      - src/vection/params/yaml_file.py
      - src/vection/paths.py
      - src/vection/report
      - src/vection/runs/__init__.py
      - src/vection/runs/checkpoints.py
      - src/vection/runs/outcome.py
      - src/vection/sceneflow/__init__.py
      - src/vection/sceneflow/baselines.py
      - src/vection/sceneflow/geometry.py
      - src/vection/sceneflow/semiglobal.py
      - src/vection/sceneflow/settings.py
      - src/vection/sceneflow/stereo.py
      - src/vection/scoring.py
      - src/vection/tasks.py
      - src/vection/training/__init__.py
      - src/vection/training/contract.py
      - src/vection/training/cpu.py
      - src/vection/training/devices.py
      - src/vection/training/failures.py
      - src/vection/training/gpus.py
      - src/vection/training/loss.py
      - src/vection/training/models.py
      - src/vection/training/network.py
      - src/vection/training/startup.py
      - src/vection/training/task.py
      - src/vection/training/weights.py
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
      - outputs/checkpoints
      - outputs/evaluation
      - outputs/model.keras
      - stages/export.py
      - stages/environment.py
      - uv.lock
      # What the stage imports:
      - src/vection/${task}/data
      - src/vection/${task}/learning.py
      - src/vection/${task}/losses
      - src/vection/${task}/metrics.py
      - src/vection/${task}/models
      - src/vection/__init__.py
      - src/vection/augment
      - src/vection/console.py
      - src/vection/driving/__init__.py
      - src/vection/driving/settings.py
      - src/vection/export
      - src/vection/flow/__init__.py
      - src/vection/flow/colour.py
      - src/vection/flow/data
      - src/vection/flow/losses/__init__.py
      - src/vection/flow/losses/supervised.py
      - src/vection/flow/metrics.py
      - src/vection/flow/models/__init__.py
      - src/vection/flow/models/base.py
      - src/vection/flow/models/blocks.py
      - src/vection/flow/models/compact.py
      - src/vection/flow/models/matching.py
      - src/vection/flow/models/pwcnet.py
      - src/vection/flow/models/scout
      - src/vection/flow/settings.py
      - src/vection/formats/__init__.py
      - src/vection/formats/arrays.py
      - src/vection/formats/bit_depth.py
      - src/vection/formats/calibration.py
      - src/vection/formats/disparity.py
      - src/vection/formats/files.py
      - src/vection/formats/flow.py
      - src/vection/formats/images.py
      - src/vection/formats/named_numbers.py
      - src/vection/formats/text.py
      - src/vection/inference/__init__.py
      - src/vection/inference/devices.py
      - src/vection/inference/metadata.py
      - src/vection/inference/onnx_runtime.py
      - src/vection/inference/rescaling.py
      - src/vection/ops
      - src/vection/params
      - src/vection/paths.py
      - src/vection/runs/__init__.py
      - src/vection/runs/checkpoints.py
      - src/vection/runs/outcome.py
      - src/vection/sceneflow/__init__.py
      - src/vection/sceneflow/geometry.py
      - src/vection/sceneflow/settings.py
      - src/vection/scoring.py
      - src/vection/tasks.py
      - src/vection/training/__init__.py
      - src/vection/training/contract.py
      - src/vection/training/cpu.py
      - src/vection/training/devices.py
      - src/vection/training/failures.py
      - src/vection/training/gpus.py
      - src/vection/training/loss.py
      - src/vection/training/models.py
      - src/vection/training/network.py
      - src/vection/training/startup.py
      - src/vection/training/task.py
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
