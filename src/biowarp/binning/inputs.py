"""From the ways in which a user can give reads, to samples and their libraries."""

import io
import itertools
import logging
import os
import re
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from biowarp.binning.reads.sheet import read_sample_sheet
from biowarp.binning.reads.sources import Library, Sample, Source
from biowarp.errors import BiowarpWarning, OptionError
from biowarp.files.input import FilePath, estimate_size, label_of, open_input
from biowarp.sequences.reading import File
from biowarp.sequences.sources import SequenceSource, inputs_of
from biowarp.wording import counted

log = logging.getLogger(__name__)

SampleSource: TypeAlias = (
    FilePath | Mapping[str, SequenceSource | tuple[SequenceSource, SequenceSource]]
)

_UNNAMED = "sample"
_EXTENSIONS = re.compile(r"(\.(fastq|fq|fasta|fa|fna|txt))?(\.(gz|bz2|xz|zst))?$", re.IGNORECASE)
_FIRST_MATE = re.compile(r"((?:^|[._-])(?:r|read)?)1(?=[._-]|$)", re.IGNORECASE)
_FIRST_MATE_ENDING = re.compile(r"(_L\d{3})?[._-](r|read)?1(_\d{3})?$", re.IGNORECASE)
_FIRST_READ_ENDING = re.compile(rb"(?<=[/._])1$")
_FIRST_NAME = re.compile(rb"\s*[>@](\S+)")


class _Peeked(NamedTuple):
    file: Any
    read_name: bytes | None


def gather_samples(
    reads: SequenceSource | None,
    mates: SequenceSource | None,
    *,
    interleaved: SequenceSource | None,
    single: SequenceSource | None,
    samples: SampleSource | None,
    sample_name: str | None,
) -> list[Sample]:
    """Without `mates`, `reads` are of a kind to detect."""
    if samples is None:
        libraries = (
            *_libraries(reads, mates),
            *(Library(file, interleaved=True) for file in _files(interleaved)),
            *(Library(file, interleaved=False) for file in _files(single)),
        )
        name = _default_name(libraries) if sample_name is None else sample_name
        gathered = [Sample(name, libraries)] if libraries else []
    elif any(each is not None for each in (reads, mates, interleaved, single)):
        raise OptionError("--samples names all the reads; give no others beside it")
    elif sample_name is not None:
        raise OptionError("--samples names the samples; leave out --sample-name")
    elif isinstance(samples, Mapping):
        gathered = [_sample(str(name), source) for name, source in samples.items()]
    elif isinstance(samples, str | os.PathLike):
        gathered = read_sample_sheet(samples)
    else:
        raise OptionError(
            "samples must be the path of a sample sheet, or a dict of reads by sample, not "
            f"{type(samples).__name__}"
        )
    _check(gathered)
    return gathered


def files_of(samples: list[Sample]) -> list[Source]:
    return [file for sample in samples for each in sample.libraries for file in each.sources]


def paths_of(samples: list[Sample]) -> list[FilePath]:
    return [file for file in files_of(samples) if isinstance(file, str | os.PathLike)]


def _sample(name: str, source: Any) -> Sample:
    reads, mates = source if isinstance(source, tuple) and len(source) == 2 else (source, None)
    if not (libraries := tuple(_libraries(reads, mates))):
        raise OptionError(f"the sample {name} has no reads")
    return Sample(name, libraries)


def _files(source: SequenceSource | None) -> list[Any]:
    """Sequences in memory become a FASTA stream."""
    if isinstance(source, tuple) and all(_is_file_name(item) for item in source):
        source = list(source)  # two texts would otherwise be a name and a sequence
    files: list[Any] = []
    for given in () if source is None else inputs_of(source, "read"):
        if isinstance(given, File):
            files.append(given.file)
            continue
        stream = _NamedStream()
        stream.name = given.label
        for title, letters in given.pairs:
            record = f">{' '.join(title.splitlines())}\n{letters}\n"
            stream.write(record.encode(errors="backslashreplace"))
        stream.seek(0)
        files.append(stream)
    return files


def _is_file_name(item: object) -> bool:
    return isinstance(item, str) and "." in item


class _NamedStream(io.BytesIO):
    name: str


def _libraries(reads: SequenceSource | None, mates: SequenceSource | None) -> Iterator[Library]:
    firsts, seconds = _files(reads), _files(mates)
    if mates is None:
        yield from _detected(firsts)
    elif len(firsts) == len(seconds):
        yield from map(Library, firsts, seconds)
    else:
        raise OptionError(
            f"there are {counted(len(firsts), 'file')} of first mates (-1), but {len(seconds):,} "
            "of second mates (-2); give as many of each, in the same order"
        )


def _detected(files: list[Any]) -> Iterator[Library]:
    """Mates are known by both their files' names and their first reads. Either can be chance."""
    waiting = [_Peeked(file, _first_name(file) if len(files) > 1 else None) for file in files]
    unpaired: list[_Peeked] = []
    while waiting:
        own = waiting.pop(0)
        orders = (order for other in waiting for order in ((own, other), (other, own)))
        if mates := next(
            (each for each in orders if _begin_as_mates(*each) and _named_as_mates(*each)), None
        ):
            waiting = [other for other in waiting if all(other is not mate for mate in mates)]
            log.info("taking %s as mates", _labels(*mates))
            yield Library(mates[0].file, mates[1].file)
        else:
            unpaired.append(own)
            yield Library(own.file)
    if suspects := next(
        (each for each in itertools.permutations(unpaired, 2) if _begin_as_mates(*each)), None
    ):
        warnings.warn(
            f"{_labels(*suspects)} begin with reads of one name, but are not taken as mates; if "
            "they are, give them as -1 and -2 (in Python, as reads and mates)",
            BiowarpWarning,
            stacklevel=2,
        )


def _begin_as_mates(first: _Peeked, second: _Peeked) -> bool:
    one, two = first.read_name, second.read_name
    if one is None or two is None:
        return False
    is_alike = one.removesuffix(b"/1") == two.removesuffix(b"/2")
    return (is_alike or two == _FIRST_READ_ENDING.sub(b"2", one) != one) and not Path(
        first.file
    ).samefile(second.file)


def _named_as_mates(first: _Peeked, second: _Peeked) -> bool:
    name = Path(first.file).name
    marks = (mark.end() for mark in _FIRST_MATE.finditer(name))
    return Path(second.file).name in (f"{name[: end - 1]}2{name[end:]}" for end in marks)


def _labels(first: _Peeked, second: _Peeked) -> str:
    return f"{label_of(first.file)} and {label_of(second.file)}"


def _first_name(file: Any) -> bytes | None:
    """None for what can be read only once."""
    if not isinstance(file, str | os.PathLike) or estimate_size(file) is None:
        return None
    with open_input(file) as blocks:
        found = _FIRST_NAME.match(next(blocks, b""))
    return bytes(found[1]) if found else None


def _default_name(libraries: tuple[Library, ...]) -> str:
    """The first file's name, without its extensions and any mark of lane and mate."""
    file = libraries[0].first if libraries else None
    if not isinstance(file, str | os.PathLike) or estimate_size(file) is None:
        return _UNNAMED
    name = _EXTENSIONS.sub("", Path(file).name, count=1)
    if libraries[0].second is not None:
        name = _FIRST_MATE_ENDING.sub("", name)
    return name if _is_sample_name(name) else _UNNAMED


def _is_sample_name(name: object) -> bool:
    return isinstance(name, str) and bool(name.strip()) and not re.search(r"[\x00-\x1f]", name)


def _check(samples: list[Sample]) -> None:
    if not samples:
        raise OptionError(
            "no reads were given; name their files, as with -1 and -2, --interleaved, --single or "
            "--samples"
        )
    for sample in samples:
        if not _is_sample_name(sample.name):
            raise OptionError(
                f"a sample's name must be one line of text without tabs, not {sample.name!r}"
            )
