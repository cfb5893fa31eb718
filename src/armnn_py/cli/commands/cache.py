"""Lists the entries of a cache folder, or removes them.

Other files in the folder are left alone, and so are programs that are running from an entry.
"""

from __future__ import annotations

import os
import time
from argparse import ArgumentParser, Namespace
from typing import Any

from armnn_py.cache.entry import Folder, chosen_folder
from armnn_py.cache.folder import describe_entry, list_entries, remove
from armnn_py.cli import flags
from armnn_py.cli.console import Console, byte_size

USAGE = "[list | clear] [FOLDER]"
EXAMPLE = "armnn-py cache clear /var/cache/doorbell"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("words", nargs="*", metavar="[list | clear] [FOLDER]", help="default: list $ARMNN_PY_CACHE")
    parser.add_argument("--cache", metavar="FOLDER", help="the folder, as the other commands take it")
    parser.add_argument("--clear", action="store_true", help="the same as clear")
    flags.add_json(parser)


def execute(args: Namespace, console: Console) -> int:
    action, *folders = args.words if args.words[:1] in (["list"], ["clear"]) else ["list", *args.words]
    folders += [] if args.cache is None else [args.cache]
    if len(folders) > 1:
        raise flags.UsageError(f"give list or clear, and one folder, not {' and '.join(folders)}")
    if not (path := chosen_folder(folders[0] if folders else None)):
        raise flags.UsageError("name a cache folder, or set ARMNN_PY_CACHE")
    clears, rows = args.clear or action == "clear", list[dict[str, Any]]()
    if os.path.lexists(path):
        with Folder(path, must_be_private=False) as folder:
            for entry in list_entries(folder):
                used = time.strftime("%Y-%m-%d %H:%M", time.localtime(entry.used))
                rows.append({"model": describe_entry(entry, folder), "bytes": entry.size, "used": used})
                if clears:
                    remove(entry.files, folder)
    total = sum(row["bytes"] for row in rows)
    if console.json:
        console.data({"folder": path, "entries": rows, "bytes": total, "removed": clears})
        return 0
    if rows and not clears:
        console.table((">Size", "Used", "Model"), [(byte_size(e["bytes"]), e["used"], e["model"]) for e in rows])
    count = f"{len(rows)} {'entry' if len(rows) == 1 else 'entries'}, {byte_size(total)}"
    console.line(f"removed {count}, from {path}" if clears else f"{count}, in {path}")
    return 0
