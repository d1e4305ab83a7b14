"""Scene-flow losses. Each works with any scene-flow model, through `SceneFlowNetwork.estimates`."""
