site_name: streamshift
strict: true
use_directory_urls: false  # so that site/index.html opens from disk
exclude_docs: |
  hooks.py
  __pycache__
hooks: [docs/hooks.py]
validation:
  omitted_files: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]

markdown_extensions:
  - footnotes
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            inherited_members: true
            merge_init_into_class: true
            show_bases: false
            show_root_heading: true
            show_source: false

nav:
  - Start: index.md
  - Learning:
      - learners.md
      - from-river.md
      - events.md
      - td.md
      - adaptation.md
      - semi-supervised.md
      - active-learning.md
      - rare-classes.md
      - positive-only.md
      - monitoring.md
  - Decisions:
      - decisions/fraud-guide.md
      - decisions/stale-model-guide.md
      - decisions/deadlines.md
      - decisions/alerts.md
      - reasons.md
      - decisions/intervals.md
      - decisions/old-model.md
      - decisions/scikit-learn.md
  - Using:
      - evaluation.md
      - command-line.md
      - files.md
      - reports.md
      - saving.md
  - In production:
      - production.md
      - production/new-site.md
      - production/serving.md
      - production/kafka.md
      - production/shared.md
      - production/rollback.md
      - production/spark.md
      - production/figures.md
  - Worlds:
      - own-world.md
      - black-and-white.md
      - go.md
      - drifting-streams.md
  - Reference:
      - reference.md
      - benchmarks.md
      - adaptation-figures.md
      - custom.md
      - internals.md
