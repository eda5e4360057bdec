"""One entry of an experiment's `learners`: checked, with its files found, before anything trains."""

from dataclasses import field, replace
from pathlib import Path
from typing import Any, get_args

from pydantic import PositiveInt, TypeAdapter, ValidationError
from pydantic.dataclasses import dataclass

from pipeline.errors import StreamtagError, require
from pipeline.experiment.document import Document, complaint, unknown
from pipeline.experiment.values import Name, Seeds
from pipeline.learners import LEARNERS, Tagger, make_tagger, tagger_class


@dataclass(frozen=True)
class Learner:
    """`options` are those given, and `defaults` the rest, so that the record of a run is complete."""

    type: str
    name: Name
    options: dict[str, Any]
    defaults: dict[str, Any] = field(default_factory=dict)
    files: list[Path] = field(default_factory=list)
    can_continue: bool = True
    # For a slow learner: fewer seeds than the experiment's, and retraining at only some of the steps.
    seeds: Seeds | None = None
    retrain_every: PositiveInt = 1

    def make(self, seed: int) -> Tagger:
        return make_tagger(self.type, seed=seed, **self.options)


def resolve_learners(learners: list[Learner], document: Document) -> list[Learner]:
    names = [learner.name.casefold() for learner in learners]  # they name files, where case may not count
    for i, name in enumerate(names):
        if name in names[:i]:
            raise document.error(["learners", i], f"two learners are called {name!r}; give each its own `name`")
    return [_resolve(learner, document, ("learners", i)) for i, learner in enumerate(learners)]


def _resolve(learner: Learner, document: Document, place: tuple[str, int]) -> Learner:
    if learner.type not in LEARNERS:
        raise document.error([*place, "type"], unknown("learner", learner.type, LEARNERS))
    kind = tagger_class(learner.type)
    known = {name: option for name, option in kind.options_class.model_fields.items() if name != "seed"}
    options, files = {}, list[Path]()
    for name, given in learner.options.items():
        try:
            require(name != "seed", "give a list of them, with `seeds`")
            require(name in known, unknown(f"{learner.type} option", name, known))
            options[name] = _value(name, given, known[name].annotation, document.path.parent, files)
        except StreamtagError as error:
            raise document.error([*place, name], str(error)) from None
    defaults = {name: kind.defaults.get(name, known[name].default) for name in known if name not in options}
    learner = replace(learner, options=options, defaults=defaults, files=files, can_continue=kind.online)
    try:
        learner.make(seed=0)
    except StreamtagError as error:
        raise document.error([*place, *(name for name in options if name in str(error))], str(error)) from None
    return learner


def _value(name: str, given: Any, annotation: Any, folder: Path, files: list[Path]) -> Any:
    """Convert an option from text, and add the files that it names to `files`."""
    try:
        value = TypeAdapter(annotation).validate_python(given)
    except ValidationError as error:
        raise StreamtagError(f"{name}: {complaint(error)}") from None
    may_be_folder = isinstance(value, str) and Path in get_args(annotation)  # or a name on a model hub
    if may_be_folder and (folder / value).exists():
        value = Path(value)

    def located(part: Any) -> Any:
        if isinstance(part, dict):
            return {key: located(item) for key, item in part.items()}
        if isinstance(part, list | tuple):
            return type(part)(map(located, part))
        if isinstance(part, Path):
            files.append(existing(folder / part.expanduser()))
            return files[-1]
        return part

    return located(value)


def existing(path: Path) -> Path:
    require(path.exists(), f"there is no file {path} (paths start from the experiment file's folder)")
    return path
