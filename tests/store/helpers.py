from hashlib import sha256

from dsh_vision.evidence import BaseEvidence, ImageInfo, Record


def make_record(text="hello", *, image=b"pixels", path="", **fields):
    info = ImageInfo(sha256=sha256(image).hexdigest(), path=str(path))
    return Record(**{"mode": "ocr", "base_evidence": BaseEvidence(ocr=text), "images": [info]} | fields)


def forget(store, *names, **options):
    return store.delete_planned(store.plan_deletion(names, **options))
