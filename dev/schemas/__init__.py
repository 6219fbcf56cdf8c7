"""Regenerates the schemas that dunnage-schema embeds, from a real API server of each release that has one."""

import sys
from pathlib import Path

from dev import ROOT, tools
from dev.control_plane import running_server
from dev.schemas import later, openapi, probes
from dev.schemas.tables import Tables

# Newest first: where releases differ, the first to define a type gets its plain name.
RELEASES = (tools.KUBERNETES, "1.33.4", "1.32.3", "1.31.4", "1.30.3", "1.29.4")

# These would refuse a probe for what the cluster lacks, before the probe is validated.
NO_LOOKUPS = ["--disable-admission-plugins=ServiceAccount,Priority,RuntimeClass"]
EVERYTHING = ["--runtime-config=api/all=true", "--feature-gates=AllAlpha=true,AllBeta=true"]


def generate(servers: str | None) -> None:
    """`servers` is the prefix of each older release's server, with `{version}` in it. None installs them."""
    prefix, tables = tools.ensure(), Tables()
    for version in RELEASES:
        if version == tools.KUBERNETES:
            server = prefix
        elif servers:
            server = Path(servers.replace("{version}", version))
        else:
            server = tools.install(f"server-{version}", [f"kubernetes-server={version}"])
        release = version.rpartition(".")[0]
        # A kind is judged as a server with default settings judges it, unless only another server has it.
        for by_default in (True, False):
            print(f"Asking {version}, {'as it comes' if by_default else 'with every API on'}", file=sys.stderr)
            with running_server(prefix, server, NO_LOOKUPS + ([] if by_default else EVERYTHING)) as plane:
                api = plane.api()
                for kind in (kind for served in openapi.api_versions(api) for kind in openapi.kinds(api, served)):
                    if not tables.has(release, kind):
                        probes.keep_what_is_enforced(api, kind)
                        tables.add_kind(release, kind, by_default)
    later.add(tables, tools.KUBERNETES.rpartition(".")[0])
    tables.write(ROOT / "crates" / "dunnage-schema" / "data")
