import json

from dsh_vision.store import Store
from tests.pdf.documents import fill_rectangle, show_text, write_pdf


def test_every_mode_reads_the_text_layer_and_stores_no_hidden_text(dshv):
    content = show_text("Serial Il1-O0|l") + show_text("Swordfish", y=650) + fill_rectangle(70, 645, 80, 18)
    path = write_pdf("page.pdf", content)
    for arguments in ["ocr", path], ["glance", path], ["region", path, "top"], ["region", path, "Serial"]:
        record = json.loads(dshv(*arguments, "--json").stdout)
        assert record["base_evidence"]["ocr"] in ("Serial Il1-O0|l", arguments[-1])
        assert (record["images"][0]["width"], record["images"][0]["height"]) == (1700, 2200)
    assert b"wordfish" not in Store().path.read_bytes()
