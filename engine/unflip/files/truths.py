"""The true classes that `unflip sample` puts beside a relation, under a name of its own choice.

A hidden note holds the file's digest and the relations that it is the truth of. So a sample may
replace its own earlier truth, but never a user's file or the truth of another relation.
"""

import hashlib
from pathlib import Path

from unflip.saving import hidden_beside, replacing


def truth_beside(relation: Path) -> Path:
    return relation.with_name(f"{Path(relation.name.removesuffix('.gz')).stem}.labels.csv")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def claim_truth(relation: Path, content: bytes) -> None:
    """Note that `content` is about to become the truth beside `relation`, or refuse."""
    path = truth_beside(relation)
    note, others = hidden_beside(path, "origin"), list[str]()
    if path.exists():
        old = path.read_bytes()
        digest, *names = note.read_text("utf-8", "replace").split("\n") if note.exists() else [""]
        others = [name for name in names if name != relation.name and (path.parent / name).exists()]
        if old != content and (others or digest != _digest(old)):
            cause = f"is the truth of {others[0]}" if others else "was not written by this command"
            raise ValueError(
                f"{path} {cause}, and would be lost: name a file for the classes with --labels"
            )
    with replacing(note) as file:
        file.write("\n".join([_digest(content), relation.name, *others]).encode())
