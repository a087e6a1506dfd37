site_name: tensorsmith
site_dir: build/site
use_directory_urls: false
theme: readthedocs
nav:
  - Guides: [accelerator.md, tests.md, notebooks.md, solvers.md, images.md, profiler.md, jax.md]
  - Reference:
      [reference.md, served.md, sparse.md, formats.md, tuning.md, dask.md, dense.md, tiling.md,
       broadcasting.md, recording.md, layouts.md, messages.md, testing.md, guarantees.md]
  - The project: [benchmarks.md, architecture.md]
validation:
  links:
    # Some lead to the repository's examples, which a test checks.
    not_found: info
    anchors: warn
markdown_extensions: [pycon, pymdownx.superfences]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
