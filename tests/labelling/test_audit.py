import json
from itertools import product

import pytest

PEOPLE, PLACES = ["Oolu", "Marnix", "Velm", "Quib"], ["Zorvia", "Plimsy", "Tarn", "Ostra"]
SOUND = [
    f"{person}\tB-PER\n{verb}\tO\nPort\tB-LOC\n{place}\tI-LOC\n"
    for person, verb, place in product(PEOPLE, ["saw", "left", "likes"], PLACES)
]


@pytest.fixture
def audit(streamtag, tmp_path):
    def run(sentences, *options):
        (tmp_path / "a.conll").write_text("\n".join(sentences))
        outcome = streamtag("audit", tmp_path / "a.conll", *options)
        return json.loads(outcome.out)["disputes"] if "--json" in options else outcome

    return run


def test_a_mistake_is_given_with_its_file_line_and_whole_span(audit, tmp_path):
    sentences = [*SOUND[:7], SOUND[7].replace("I-LOC", "O"), *SOUND[8:]]
    top = audit(sentences, "--json")[0]
    assert (top["line"], top["given"], top["proposed"]) == (7 * 5 + 4, ["B-LOC", "O"], ["B-LOC", "I-LOC"])
    first, second = audit(sentences, "-n", 1).out.splitlines()
    assert first.startswith(f"{tmp_path / 'a.conll'}:39: B-LOC O may be B-LOC I-LOC")
    assert second.strip() == "Oolu left [Port Ostra]"


def test_a_copied_mistake_does_not_vouch_for_itself(audit):
    copied = "Oolu\tB-PER\nmet\tO\nPort\tB-ORG\nTarn\tI-ORG\n"
    disputes = audit([*SOUND, *[copied] * 12], "--json")
    assert sum(dispute["given"] == ["B-ORG", "I-ORG"] for dispute in disputes) == 12


def test_sound_and_unknown_labels_are_not_disputed(audit):
    assert audit([SOUND[0].replace("B-PER", "_"), *SOUND[1:]], "--json") == []


def test_plain_tags_are_disputed_one_by_one(audit):
    sentences = [
        s.replace("B-PER", "NAME").replace("\tO", "\tVERB").replace("B-LOC", "NOUN").replace("I-LOC", "IN")
        for s in SOUND
    ]
    sentences[3] = sentences[3].replace("\tNOUN", "\tVERB")
    top = audit(sentences, "--json")[0]
    assert (top["tokens"], top["proposed"]) == (["Port"], ["NOUN"])


def test_too_little_data_is_an_error(audit):
    assert "two different" in audit([SOUND[0]] * 3).err


def test_a_mistake_repeated_through_a_document_is_judged_by_the_other_documents(audit):
    slips = [
        f"{person}\tB-PER\n{verb}\tO\nPort\tB-ORG\nEssel\tI-ORG\n"
        for person in PEOPLE
        for verb in ("saw", "left", "likes")
    ]
    documents = [SOUND[i::4] for i in range(4)] + [slips]
    sentences = [text for document in documents for text in ["-DOCSTART-\tO\n", *document]]
    assert [dispute["tokens"] for dispute in audit(sentences, "--json")] == [["Port", "Essel"]] * 12
    assert audit(sentences, "--split", "sentences", "--json") == []
