site_name: vection
hooks: [docs/site_hooks.py]  # It adds the three pages at the top, so paths below start at the repository's root.
watch: [README.md, CHANGELOG.md, CONTRIBUTING.md]
use_directory_urls: false    # So that site/index.html can be read without a server.
strict: true
theme:
  name: mkdocs
  highlightjs: false         # It would be loaded from the network.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: README.md
  - Train:
      - Tutorial: docs/tutorial.md
      - Experiments: docs/experiments.md
      - Compare runs: docs/compare.md
      - Data: docs/data.md
      - Adapt the pretrained weights: docs/adapting.md
      - Flow models: docs/flow.md
      - Driving: docs/driving.md
      - Published systems: docs/published.md
      - Scale up: docs/scale.md
      - Extending: docs/extending.md
  - Run:
      - Predict: docs/predict.md
      - Stereo and scene flow: docs/stereo.md
      - Deploy: docs/deploy.md
  - Reference:
      - Commands: docs/commands.md
      - Python API: docs/api.md
      - Params: docs/params.md
      - Benchmarks: docs/benchmarks.md
      - Glossary: docs/glossary.md
      - Changelog: CHANGELOG.md
  - Contributing: CONTRIBUTING.md
