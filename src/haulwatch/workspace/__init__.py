"""A folder with `dvc.yaml`, `params.yaml` and `data/`. This is the only package that knows DVC."""
