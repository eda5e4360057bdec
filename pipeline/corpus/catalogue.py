"""Public corpora by name: where each comes from, whose work it is, and how to get it unaltered."""

import hashlib
import os
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pipeline.corpus.reader import Corpus, read_corpus
from pipeline.corpus.ucsc import read_ucsc
from pipeline.errors import StreamtagError, require
from pipeline.files import replacing, sha256_of

SAMPLE = Path(__file__).with_name("sample.conll")
TIMEOUT_SECONDS = 10


class CorpusUnavailableError(StreamtagError):
    """A catalogue corpus is in none of the folders searched, and could not be downloaded."""


@dataclass(frozen=True)
class Entry:
    """A corpus's `files` (name to SHA-256) lie under `url` upstream, and under `folder` in a data folder."""

    title: str
    source: str
    licence: str
    credit: str
    url: str
    folder: str
    files: dict[str, str]
    read: Callable[[Sequence[Path]], Corpus]


def _read_member(member: str, paths: Sequence[Path]) -> Corpus:
    with zipfile.ZipFile(paths[0]) as archive, tempfile.TemporaryDirectory() as folder:
        corpus = read_corpus(archive.extract(member, folder))
    for sentence in corpus:
        sentence.source = member
    return corpus


def _multiner(language: str) -> Entry:
    return Entry(
        title=f"multiNER, {language}",
        source="https://github.com/suralk/multiNER",
        licence="CC0",
        credit="Ranathunga, Ranasinghe, Shamal, Dandeniya, Galappaththi and Samaraweera (2025)",
        url="https://raw.githubusercontent.com/suralk/multiNER/397d93aaa195f0fc2eb007952ad9f1e9d2b6a22d/",
        folder="multiner",
        files={"nerannotateddatasets.zip": "77d9d38ff9786be2be2ded328acb8956a432044dcc2ec8d1115a607b59ea5503"},
        read=partial(_read_member, f"Final_{language}.txt"),
    )


def _checksums(name: str) -> dict[str, str]:
    lines = Path(__file__).with_name(name).read_text("utf-8").splitlines()
    return {file: checksum for checksum, file in map(str.split, lines)}


CATALOGUE = {
    "multiner-si": _multiner("Sinhala"),
    "multiner-ta": _multiner("Tamil"),
    "multiner-en": _multiner("English"),
    "ucsc-pos": Entry(
        title="UCSC Sinhala Tagged Corpus V1",
        source="https://github.com/Ashi1993/Sparks (a third party's copy)",
        licence="LGPL-LR; commercial use needs the laboratory's consent",
        credit="Language Technology Research Laboratory, University of Colombo School of Computing",
        url="https://raw.githubusercontent.com/Ashi1993/Sparks/273fd45416c52a0ade3589c2d463cd1efd082b32/"
        + "UCSC%20Sinhala%20Tagged%20Corpus%20V1/" * 2,
        folder="ucsc-pos",
        files=_checksums("ucsc-pos.sha256"),
        read=read_ucsc,
    ),
    "sample": Entry(
        title="Sinhala NER sample",
        source="bundled with Streamtag",
        licence="MIT",
        credit="Model-written and model-labelled, for trying the tool only",
        url="",
        folder="",
        files={},
        read=lambda _: read_corpus(SAMPLE),
    ),
}


def fetch_corpus(name: str, mirrors: Iterable[str | os.PathLike[str]] = ()) -> Corpus:
    """Return a catalogue corpus from $STREAMTAG_DATA, data/ or a mirror folder, or else by downloading it."""
    require(name in CATALOGUE, f"there is no corpus named {name!r}; the names are {', '.join(CATALOGUE)}")
    entry = CATALOGUE[name]
    own = os.environ.get("STREAMTAG_DATA")
    folders = [Path(folder).expanduser() for folder in filter(None, [own, "data", *mirrors])]
    return entry.read([_find_or_download(name, file, folders) for file in entry.files])


def _find_or_download(name: str, file: str, folders: list[Path]) -> Path:
    entry = CATALOGUE[name]
    places = [place / file for folder in folders for place in (folder / entry.folder, folder)]
    copies = [path for path in places if path.is_file()]
    for path in copies:
        if sha256_of(path) == entry.files[file]:
            return path
    url, target = entry.url + file, places[0].absolute()
    if target.exists():  # it may be the user's own work, so it is never overwritten
        reason = f"{target} is not the published file (its SHA-256 differs); move it away"
    elif reason := _download(url, entry.files[file], target):
        reason += f", and {copies[0]} has another SHA-256" if copies else ""
    else:
        return target
    others = f", with the rest of its {len(entry.files)} files beside it" if len(entry.files) > 1 else ""
    raise CorpusUnavailableError(f"cannot get {name}: {reason}. Save {url} as {target}{others}")


def _download(url: str, sha256: str, target: Path) -> str:
    """Save the file, or return the reason that it could not be saved."""
    import requests
    from urllib3 import Retry

    # Only a busy server is asked again, so that being offline shows at once.
    retry = Retry(
        total=4,
        connect=0,
        read=False,
        other=0,
        status_forcelist=[429, *range(500, 600)],
        backoff_factor=0.5,
        retry_after_max=30,
        raise_on_status=False,
    )
    try:
        with requests.Session() as session:
            for scheme in ("http://", "https://"):
                session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))
            response = session.get(url, timeout=TIMEOUT_SECONDS)
        if not response.ok:
            return f"the download failed (HTTP {response.status_code} {response.reason})"
        if hashlib.sha256(response.content).hexdigest() != sha256:
            return "the download is not the published file (its SHA-256 differs)"
        with replacing(target, "wb") as stream:
            stream.write(response.content)
    except OSError as error:
        return f"the download failed ({error.strerror or type(error).__name__})"
    return ""
