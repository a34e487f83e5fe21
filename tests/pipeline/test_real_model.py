"""A small real model must stay useful through our prompts. Minutes of CPU, so it runs only when asked to:

    VLM_URL=http://127.0.0.1:8080/v1 VLM_QUESTIONS=/path/to/questions.json pytest -s tests/pipeline/test_real_model.py

VLM_URL is a llama-server of your own. The file holds {"questions": [{"image", "question", "accept": [word, ...]}]},
with the images beside it; its English questions are asked.
"""

import json
import os
import re
from pathlib import Path

import pytest

from dsh_vision import Request, run_one

URL, QUESTIONS = os.environ.get("VLM_URL"), os.environ.get("VLM_QUESTIONS")


@pytest.mark.skipif(not (URL and QUESTIONS), reason="needs VLM_URL and VLM_QUESTIONS")
def test_accuracy_is_at_least_80_percent(configure_channels):
    configure_channels(llamacpp={"base_url": URL})
    cases = [case for case in json.loads(Path(QUESTIONS).read_bytes())["questions"] if case["question"].isascii()]
    correct_count = 0
    for case in cases:
        record = run_one(Request("glance", [Path(QUESTIONS).with_name(case["image"])], prompt=case["question"]))
        correct_count += any(re.search(rf"(?i)\b{re.escape(word)}\b", record.query_answer) for word in case["accept"])
        print(correct_count, case["image"], case["question"], repr(record.query_answer), record.unanswered)
    assert correct_count >= 0.8 * len(cases)
