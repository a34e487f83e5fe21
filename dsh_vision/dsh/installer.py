"""Install the plugin into all profiles of a DSH home, and uninstall it. Both yield a message for each change."""

import json
import re
import shutil
import sys
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from yaml import MappingNode, ScalarNode

from dsh_vision.dsh.yaml_editor import YamlFile, get_child, get_scalar
from dsh_vision.errors import ConfigError

# Every DSH build resolves a package in $DSH_HOME/node_modules by name. Older builds serve its client only from there.
PACKAGE_NAME = "dshv-dsh-plugin"
PATCH_FILE_NAME = "cordis.patch.yml"

_PLUGIN_ROW_ID = "dshv"
_WRAPPER_PROVIDER = re.compile(r"dshv(?:-(.+))?")  # must match bridge/dsh/adapter.js
_DEFAULT_UPSTREAM = "deepseek-official"
_ATTACHMENTS_ROW_ID = "attachment-local"
# DSH's own upload limits, so that it stores every accepted image without downscaling.
_IMAGE_LIMITS = {"normalizedImageMaxPixels": 64_000_000, "normalizedImageMaxBytes": 20 * 2**20}


def load_patch_files(dsh_home: Path) -> list[YamlFile]:
    """Return the patch files in the order in which DSH applies them: each profile's, then the global one."""
    paths = [*sorted(dsh_home.glob(f"profiles/*/{PATCH_FILE_NAME}")), dsh_home / PATCH_FILE_NAME]
    return [YamlFile(path) for path in paths]


def install_plugin(dsh_home: Path) -> Iterator[str]:
    patches = load_patch_files(dsh_home)
    global_patch = patches[-1]
    rows = [] if _has_user_row(global_patch) else [f"{{insert: [{{id: {_PLUGIN_ROW_ID}, name: {PACKAGE_NAME}}}]}}"]
    # A row's config replaces any earlier config entirely, so the limits are merged into the user's, if there is one.
    merged_patches = [patch for patch in patches if _merge_image_limits(patch)]
    if not merged_patches:
        rows.append(f"{{id: {_ATTACHMENTS_ROW_ID}, config: {{{', '.join(_format_entries(_IMAGE_LIMITS))}}}}}")
    global_patch.add_rows(rows)

    if _copy_plugin(directory := dsh_home / "node_modules" / PACKAGE_NAME):
        yield f"Wrote the plugin to {directory}"
    for patch in patches:
        if patch.save():
            yield f"Changed {patch.path}:"
            yield from (f"  {line.strip()}" for line in patch.get_managed_lines())


def uninstall_plugin(dsh_home: Path) -> Iterator[str]:
    patches = load_patch_files(dsh_home)
    for patch in patches:
        if _has_user_row(patch):
            cause = f"{patch.path}: a row that dshv did not add loads {PACKAGE_NAME}"
            raise ConfigError(cause, "Remove it, then run this again.")
    edits = [(file, _restore_upstream_providers(file)) for file in [*patches, YamlFile(dsh_home / "settings.yaml")]]
    for file, upstreams in edits:
        if file.save():
            if file.removed_line_count:
                yield f"Removed dshv's lines from {file.path}"
            yield from (f"Set the provider back to {upstream} in {file.path}" for upstream in upstreams)
    if (directory := dsh_home / "node_modules" / PACKAGE_NAME).exists():
        shutil.rmtree(directory)
        if not any(directory.parent.iterdir()):
            directory.parent.rmdir()
        yield f"Removed {directory}"


def _has_user_row(patch: YamlFile) -> bool:
    return any(get_scalar(row, "name") == PACKAGE_NAME for row in patch.iter_mappings())


def _format_entries(settings: dict[str, int]) -> list[str]:
    return [f"{key}: {value}" for key, value in settings.items()]


def _merge_image_limits(patch: YamlFile) -> bool:
    """Add the missing limits to the attachment config in `patch`. Return False if it has no such config."""
    configs = [config for row in patch.find_rows(_ATTACHMENTS_ROW_ID) if (config := get_child(row, "config"))]
    if configs and isinstance(config := configs[-1], MappingNode):
        missing_limits = {key: value for key, value in _IMAGE_LIMITS.items() if not get_child(config, key)}
        if missing_limits:
            patch.prepend_entries(config, _format_entries(missing_limits))
    return bool(configs)


def _copy_plugin(directory: Path) -> bool:
    """Synchronize `directory` with the packaged plugin, and return whether it changed."""
    expected = {file.name: file.read_bytes() for file in (files("dsh_vision.bridge") / "dsh").iterdir()}
    # -P keeps the session's directory off sys.path, where its files could shadow dshv's modules.
    expected["command.json"] = json.dumps([sys.executable, "-P", "-m", "dsh_vision"]).encode()
    directory.mkdir(parents=True, exist_ok=True)
    actual = {path.name: path.read_bytes() for path in directory.iterdir() if path.is_file()}
    for name in actual.keys() - expected.keys():
        (directory / name).unlink()
    for name, content in expected.items() - actual.items():
        (directory / name).write_bytes(content)
    return actual != expected


def _restore_upstream_providers(file: YamlFile) -> list[str]:
    """Replace wrapper provider IDs with their upstreams. DSH fails every turn if its default provider is missing."""
    nodes = {node for mapping in file.iter_mappings() if isinstance(node := get_child(mapping, "provider"), ScalarNode)}
    upstreams = []
    for node in sorted(nodes, key=lambda node: -node.start_mark.index):
        if match := _WRAPPER_PROVIDER.fullmatch(node.value):
            upstreams.append(match[1] or _DEFAULT_UPSTREAM)
            start = file.text.rindex(node.value, node.start_mark.index, node.end_mark.index)
            file.replace_range(start, start + len(node.value), upstreams[-1])
    return upstreams
