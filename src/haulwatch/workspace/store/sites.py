"""The user's sites in a workspace. The store keeps the last version that could be read."""

from contextlib import suppress

from haulwatch.params import Params, with_sites
from haulwatch.places.given import SiteParams
from haulwatch.runtime.errors import InputError
from haulwatch.sources.sites import read_sites
from haulwatch.workspace.paths import Paths
from haulwatch.workspace.store.changes import changing_store


def with_current_sites(paths: Paths, params: Params) -> Params:
    """Return the params with the sites in the inbox or, if those cannot be used, the stored ones.

    If neither has any sites, those of `params.yaml` stay.
    """
    sites = None
    with suppress(InputError):  # An update reports the cause when it stores the sites.
        sites = sites_in_inbox(paths, params)
    if sites is None and paths.stored_sites.exists():
        sites = SiteParams.model_validate_json(paths.stored_sites.read_bytes())
    return with_sites(params, sites.given) if sites and sites.given else params


def store_sites(paths: Paths, params: Params) -> list[str]:
    """Copy the sites from the inbox to the store. Return why that was not possible."""
    try:
        sites = sites_in_inbox(paths, params)
    except InputError as error:
        return [str(error)]
    if sites:
        text = sites.model_dump_json(exclude_defaults=True).encode()
        if not paths.stored_sites.exists() or paths.stored_sites.read_bytes() != text:
            with changing_store(paths) as staged:
                staged.stored_sites.write_bytes(text)
    return []


def sites_in_inbox(paths: Paths, params: Params) -> SiteParams | None:
    files = paths.site_files()
    if len(files) > 1:
        raise InputError(f"{' and '.join(map(paths.name, files))}: each holds sites. Keep one.")
    return SiteParams(given=read_sites(files, params.input, paths.root)) if files else None
