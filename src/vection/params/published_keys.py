"""Tables that map the setting names in the published networks' own code to keys of params.yaml.

docs/published.md shows the same tables, and a test keeps the two in step.
"""

from typing import NamedTuple


class Equivalent(NamedTuple):
    """The params.yaml `key` that matches a published network's setting, and a `note` on converting it."""

    key: str
    note: str = ""


_BORDER = Equivalent("loss.unsupervised.border", "one value for both axes")

UNSUPFLOWNET = {
    "baseLR": Equivalent("baseLR"),
    "batchSize": Equivalent("batchSize"),
    "iterations": Equivalent("iterations"),
    "printFreq": Equivalent("printFreq"),
    "snapshotFreq": Equivalent("snapFreq"),
    "dataset": Equivalent("data.prefer", "kitti-raw or sintel"),
    "flowScale": Equivalent("model.flownets.scale"),
    "resnet": Equivalent("model.flownets.residual"),
    "weightDecay": Equivalent("loss.unsupervised.l2", "twice their value; AdamW's is optimizer.weightDecay"),
    "borderThicknessH": _BORDER,
    "borderThicknessW": _BORDER,
    "boundaryAlpha": Equivalent("loss.unsupervised.edgeFactor"),
    "lossComponents.asymmetricSmooth": Equivalent("loss.unsupervised.asymmetric.enabled"),
    "lossComponents.backward": Equivalent("loss.unsupervised.backward.enabled"),
    "lossComponents.boundaries": Equivalent("loss.unsupervised.edgeAware"),
    "lossComponents.gradient": Equivalent("loss.unsupervised.gradient.enabled"),
    "lossComponents.smooth2nd": Equivalent("loss.unsupervised.secondOrder.enabled"),
    "photoParams": Equivalent("loss.unsupervised.photometric"),
    "gradParams": Equivalent("loss.unsupervised.gradient"),
    "smoothParams": Equivalent("loss.unsupervised.smoothness"),
    "smoothOccParams": Equivalent("loss.unsupervised.asymmetric", "with the weight of smoothParams"),
    "smooth2ndParams": Equivalent("loss.unsupervised.secondOrder"),
}
"""The keys of `hyperParams.json`."""

PWCNET = {
    "base_lr": Equivalent("baseLR"),
    "batch_size": Equivalent("batchSize"),
    "max_iter": Equivalent("iterations"),
    "display": Equivalent("printFreq"),
    "snapshot": Equivalent("snapFreq"),
    "solver_type": Equivalent("optimizer.name"),
    "lr_policy": Equivalent("schedule.name", "their multistep is step"),
    "stepvalue": Equivalent("schedule.step.at", "as one list"),
    "gamma": Equivalent("schedule.step.factor"),
    "weight_decay": Equivalent("loss.multiscale.l2"),
    "loss_weight": Equivalent("loss.multiscale.weights", "as one list, coarse to fine"),
    "max_displacement": Equivalent("model.pwcnet.radius"),
    "crop_height": Equivalent("augment.crop", "as [height, width]"),
    "crop_width": Equivalent("augment.crop", "as [height, width]"),
}
"""The fields of Caffe's `solver.prototxt` and `train.prototxt`."""

DWARF = {
    "initial_learning_rate": Equivalent("baseLR"),
    "batch_size": Equivalent("batchSize"),
    "saving_step": Equivalent("snapFreq"),
    "summary_step": Equivalent("visFreq"),
    "selected_checkpoint": Equivalent("initFrom"),
    "steps": Equivalent("schedule.step.at"),
    "max_displacement": Equivalent("model.dwarf.radius"),
    "max_depth_displacement": Equivalent("model.dwarf.disparityRange"),
    "scale_factor": Equivalent("model.dwarf.scale"),
    "use_dense_connections": Equivalent("model.dwarf.dense"),
    "use_volumes_correlation": Equivalent("model.dwarf.correlation3d"),
    "use_context": Equivalent("model.dwarf.refinement"),
    "alphas": Equivalent("loss.multiscale.weights", "in reverse order, without their first two"),
    "optical_flow_weight": Equivalent("loss.multiscale.flow"),
    "gamma": Equivalent("loss.multiscale.l2"),
    "use_pyramidal_gt": Equivalent("loss.multiscale.upsample", "the opposite"),
    "cropping_params": Equivalent("augment.crop", "as [height, width]"),
    "padding_params": Equivalent("augment.pad", "as [height, width]"),
    "zooming_params": Equivalent("augment.zoomChance", "their probability"),
    "coloring_params": Equivalent("augment.relightChance", "their probability"),
}
"""The keys of the files in `configurations/`, without their sections."""

IMITATION = {
    "image_cut": Equivalent("model.cil.crop", "as the fractions to cut from the top and the bottom"),
    "image_size": Equivalent("model.cil.size", "as [height, width]"),
    "dropout_vec": Equivalent("model.cil.dropout", "with controlDropout, as chances to drop, not to keep"),
    "avoid_stopping": Equivalent("model.cil.agentRules", "which turns on their other rules too"),
}
"""The arguments and attributes of the CARLA agent, `imitation_learning.py`."""

RAFT = {
    "lr": Equivalent("baseLR"),
    "batch_size": Equivalent("batchSize"),
    "num_steps": Equivalent("iterations"),
    "restore_ckpt": Equivalent("initFrom"),
    "stage": Equivalent("data.prefer"),
    "image_size": Equivalent("augment.crop"),
    "small": Equivalent("model.raft.small"),
    "iters": Equivalent("model.raft.trainingIterations"),
    "gamma": Equivalent("loss.raft.gamma"),
    "wdecay": Equivalent("optimizer.weightDecay"),
    "clip": Equivalent("optimizer.clip"),
    "mixed_precision": Equivalent("runtime.precision", "float16"),
    "gpus": Equivalent("runtime.devices"),
}
"""The options of `train.py`."""

PUBLISHED_KEYS = {
    "UnsupFlownet": UNSUPFLOWNET,
    "PWC-Net": PWCNET,
    "DWARF": DWARF,
    "Conditional imitation": IMITATION,
    "RAFT": RAFT,
}


def our_name_for(name: str) -> str:
    """Say in a sentence which params.yaml key matches a setting `name` of a published network's code.

    `name` may also be a section of the authors' file, or a key inside one. An unknown name gives "".
    """
    clauses = []
    for system, keys in PUBLISHED_KEYS.items():
        for theirs, ours in keys.items():
            if name in theirs.split(".") and theirs != ours.key:
                note = f" ({ours.note})" if ours.note else ""
                clauses.append(f"{system}'s {theirs} is {ours.key}{note}")
    return f"In vection, {'; '.join(clauses)}." if clauses else ""
