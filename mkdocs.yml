site_name: streamshift
use_directory_urls: false  # so that site/index.html opens from disk

theme:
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
  - Guides:
      - decisions/fraud-guide.md
      - decisions/stale-model-guide.md
      - production/new-site.md
      - production.md
      - production/serving.md
      - own-world.md
      - from-river.md
  - Learning:
      - learners.md
      - events.md
      - decisions/deadlines.md
      - semi-supervised.md
      - active-learning.md
      - rare-classes.md
      - positive-only.md
      - adaptation.md
      - decisions/old-model.md
      - td.md
  - Deciding and checking:
      - evaluation.md
      - monitoring.md
      - reasons.md
      - decisions/intervals.md
      - decisions/alerts.md
  - Commands and files:
      - command-line.md
      - files.md
      - reports.md
      - saving.md
      - decisions/scikit-learn.md
  - Production:
      - production/kafka.md
      - production/spark.md
      - production/shared.md
      - production/rollback.md
  - Worlds:
      - black-and-white.md
      - go.md
      - drifting-streams.md
  - Figures:
      - benchmarks.md
      - figures/labels.md
      - figures/adaptation.md
      - figures/decisions.md
      - figures/production.md
  - The code:
      - reference.md
      - custom.md
      - internals.md
