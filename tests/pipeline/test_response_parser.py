import json
import random

import msgspec
import pytest

from dsh_vision.channels import InvalidReplyError
from dsh_vision.pipeline.vlm.response_parser import MAX_ITEM_CHARACTERS, MAX_ITEM_COUNT, ParsedResponse, parse_response

BASE_EVIDENCE = {
    "summary": "A pet",
    "ocr": "Tom",
    "layout": [],
    "entities": ["cat"],
    "relations": [],
    "uncertainty": [],
}
VALID_REPLY = json.dumps({"complexity": "complex", "base_evidence": BASE_EVIDENCE, "query_answer": "a cat"})
EXPECTED_RESPONSE = ParsedResponse(answer="a cat", summary="A pet", text="Tom", entities=["cat"], is_complex=True)


@pytest.mark.parametrize(
    "reply",
    [
        VALID_REPLY,
        f"```json\n{VALID_REPLY}\n```",
        f"Here {{it}} is:\n{VALID_REPLY}\nAnything {{else}}?",
        f"[{VALID_REPLY}]",
        VALID_REPLY.replace('"', "'"),
        VALID_REPLY.replace('"a cat"', '"a cat",'),
        VALID_REPLY.replace('"complex",', '"complex"'),
        VALID_REPLY.replace('}, "query', '}}, "query'),  # closed too early
        VALID_REPLY.replace("[]", "null"),
        VALID_REPLY.replace('["cat"]', '"cat"'),
        VALID_REPLY.replace('"complex"', '"Complex"'),
        VALID_REPLY.replace("query_answer", "queryAnswer").replace("base_evidence", "baseEvidence"),
        VALID_REPLY.replace("query_answer", "answer").replace("base_evidence", "evidence"),
        json.dumps({**BASE_EVIDENCE, "complexity": "complex", "query_answer": "a cat"}),
    ],
)
def test_malformed_json_is_repaired(reply):
    assert parse_response(reply) == EXPECTED_RESPONSE


@pytest.mark.parametrize("reply", ["a cat", "7", "?", 'It says `if (x) { y = {"a": 1}; }`.', '{"total": 3}', "猫"])
def test_prose_is_the_answer(reply):
    assert parse_response(reply) == ParsedResponse(answer=reply)


@pytest.mark.parametrize(("value", "answer"), [(0, "0"), (False, "false"), (["a", "b"], "a\nb"), ("\ud83d", "\ufffd")])
def test_non_string_answer_is_converted(value, answer):
    assert parse_response(json.dumps({"query_answer": value, "complexity": "medium"})) == ParsedResponse(answer=answer)


def test_quotes_and_line_breaks_inside_a_string():
    response = parse_response('{"query_answer": "It says "Stop" in\nred", "complexity": "simple"}')
    assert response == ParsedResponse(answer='It says "Stop" in\nred')


def test_truncation_at_any_index_is_partial_or_rejected():
    accepted_count = 0
    for end in range(1, len(VALID_REPLY)):
        try:
            response = parse_response(VALID_REPLY[:end])
        except InvalidReplyError:
            continue
        accepted_count += 1
        assert response.is_partial and "{" not in response.answer
    assert accepted_count > 100


def test_truncation_flag_and_elision_mark_a_response_partial():
    assert parse_response("It is a", is_truncated=True).is_partial
    response = parse_response(VALID_REPLY.replace("A pet", "A <truncated 812 bytes> pet"))
    assert (response.summary, response.is_partial) == ("A … pet", True)


@pytest.mark.parametrize(
    "reply",
    [
        "{}",
        "```json\n```",
        '{"complexity": "simple", "base_evidence": {"summary": "", "layout": []}, "query_answer": " "}',
        "the cat sat " * 300,
        "It shows " + "一只猫，" * 60 + "一只",
        "!" * 500,
        json.dumps({"query_answer": "a red bus, " * 30}),
        json.dumps({"query_answer": "a bus", "base_evidence": {"ocr": "stop\n" * 400}}),
        '{"query_answer": "a bus", "base_evidence": {"layout": [' + '"a bus on a street", ' * 40,
    ],
)
def test_empty_and_looping_replies_are_rejected(reply):
    with pytest.raises(InvalidReplyError):
        parse_response(reply)


def test_genuine_repetition_is_accepted():
    log = "WARN connection refused, retrying\n"
    assert parse_response(f"The log reads:\n{log * 40}ERROR gave up after forty attempts, exiting with code 1").answer
    assert parse_response(log * 200, measured_text=log * 200).answer
    assert parse_response(json.dumps({"query_answer": "40", "base_evidence": {"ocr": log * 40}})).answer == "40"
    assert parse_response("".join(f"12:00:{n:02} {log}" for n in range(60))).answer


def test_lists_are_truncated():
    response = parse_response(
        json.dumps({"query_answer": "x", "entities": ["a", "a", "", "long " * 99, *map(str, range(50))]})
    )
    assert (response.entities[0], len(response.entities[1]), len(response.entities)) == (
        "a",
        MAX_ITEM_CHARACTERS + 1,
        MAX_ITEM_COUNT,
    )


def test_random_reply_is_parsed_or_rejected():
    rng = random.Random(5)
    pieces = [*'{}[]",:\\\n', "null", "\\ud800", "```", "[" * 600, "1e999", '"base_evidence":', "猫"]
    for _ in range(500):
        reply = VALID_REPLY
        for _ in range(rng.randrange(1, 5)):
            index = rng.randrange(len(reply))
            reply = reply[:index] + rng.choice(pieces) + reply[index + rng.randrange(4) :]
        try:
            response = parse_response(reply)
        except InvalidReplyError:
            continue
        assert msgspec.json.decode(msgspec.json.encode(response), type=ParsedResponse) == response
