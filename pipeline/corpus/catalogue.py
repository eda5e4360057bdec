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
    return entry.read([_find(entry, file, folders) or _download(name, file, folders) for file in entry.files])


def _copies(entry: Entry, file: str, folders: list[Path]) -> list[Path]:
    places = [place / file for folder in folders for place in (folder / entry.folder, folder)]
    return [path for path in places if path.is_file()]


def _find(entry: Entry, file: str, folders: list[Path]) -> Path | None:
    for path in _copies(entry, file, folders):
        with path.open("rb") as stream:
            if hashlib.file_digest(stream, "sha256").hexdigest() == entry.files[file]:
                return path
    return None


def _download(name: str, file: str, folders: list[Path]) -> Path:
    import pooch

    entry = CATALOGUE[name]
    target = folders[0].absolute() / entry.folder / file
    if target.exists():  # it may be the user's own work, so it is never overwritten
        reason = f"{target} is not the published file (its SHA-256 differs); move it away"
    else:
        pooch.get_logger().setLevel("WARNING")
        downloader = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
        try:
            return Path(pooch.retrieve(entry.url + file, entry.files[file], file, target.parent, downloader=downloader))
        except ValueError:
            reason = "the download is not the published file (its SHA-256 differs)"
        except OSError as error:
            reason = f"the download failed ({error.strerror or type(error).__name__})"
        for altered in _copies(entry, file, folders)[:1]:
            reason += f", and {altered} has another SHA-256"
    others = f", with the rest of its {len(entry.files)} files beside it" if len(entry.files) > 1 else ""
    raise CorpusUnavailableError(f"cannot get {name}: {reason}. Save {entry.url + file} as {target}{others}")
