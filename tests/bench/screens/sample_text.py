"""Labels and sentences for rendered pages."""

# ruff: noqa: SIM905 (as literals, the word lists would take a line a word)

import ast
import re
import sysconfig
from functools import cache
from pathlib import Path
from random import Random

MODULES = ("calendar", "configparser", "difflib", "ftplib", "heapq", "ipaddress", "mailbox", "smtplib", "tempfile")
LABELS = (
    "Overview,Billing,Members,API keys,Audit log,Integrations,Webhooks,Security,Reports,Projects,Inbox,Drafts,"
    "Usage limits,Domains,Backups,Pipelines,Alerts,Help center,Language,Devices,Releases,Pull requests"
).split(",")
CHINESE_LABELS = (
    "首页,订单管理,数据看板,账号安全,消息中心,帮助文档,团队成员,发票抬头,已完成,待审核,华东一区,退款中".split(",")
)


@cache
def _load_sentences() -> list[str]:
    """Return English sentences from the docstrings of `MODULES`."""
    sentences = set()
    for module in MODULES:
        source = (Path(sysconfig.get_path("stdlib")) / f"{module}.py").read_text(encoding="utf-8")
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.FunctionDef):
                sentences.update(re.split(r"(?<=\.) ", " ".join((ast.get_docstring(node) or "").split())))
    return sorted(text for text in sentences if re.fullmatch(r"[A-Z][\w ,'()/-]{25,130}\.", text, re.ASCII))


def choose_sentence(rng: Random) -> str:
    return rng.choice(_load_sentences())
