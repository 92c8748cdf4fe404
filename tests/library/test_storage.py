"""`dumps`, `loads`, `save`, `load` and pickle."""

import json
import os
import pickle
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pytest

from streamavg import Accumulator, Grouped, dumps, load, loads, save
from tests.library.reference import batch
from tests.library.stored_states import GOLDEN, storable


@pytest.mark.parametrize(
    "label",
    [
        *["", "1", "null", '"\\\n\0', "\ud800", "é😀", 0, -(10**40), True, 0.1, 1e-300],
        *[datetime(2024, 1, 1), datetime(2024, 1, 1, 1, 2, 3, 4, UTC), "2024-01-01T00:00:00"],
        *[date(2024, 1, 1), (date(2024, 1, 1), "a")],
        *[(), ("datetime", "2024-01-01"), (1, ("a", False, 0.5), datetime(2024, 1, 1))],
    ],
    ids=ascii,
)
def test_labels_and_keys_keep_their_type(label):
    groups = Grouped(Accumulator([label] if isinstance(label, float) else None))
    groups.update(label, label, label)
    [(key, counts)] = loads(dumps(groups)).items()
    assert repr([key]) == repr(counts.classes) == repr([label])


@pytest.mark.parametrize(
    "label",
    [b"x", frozenset({1}), (1, b"x"), (1, None), Decimal("0.1")],
    ids=repr,
)
def test_other_labels_and_keys_need_pickle(label):
    groups = Grouped()
    groups.update(label, 1, 1)
    for state in (groups, batch([label], [label], classes=[label]), Accumulator(ignore=[label])):
        with pytest.raises(TypeError, match="pickle"):
            dumps(state)
        assert pickle.loads(pickle.dumps(state)) == state


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_every_pickle_protocol(protocol):
    acc = batch([1, 2], [1, 1])
    for state in (acc, acc.counts(), Grouped()):
        assert pickle.loads(pickle.dumps(state, protocol)) == state


@pytest.mark.parametrize("name", storable())
def test_the_text_is_strict_json_in_a_frame(name):
    text = dumps(storable()[name])
    document = json.loads(text, parse_constant=pytest.fail)
    kind = next((kind for kind in ("grouped", "ledger") if kind in name), "accumulator")
    assert list(document.items())[:3] == [("format", "streamavg"), ("version", 3), ("kind", kind)]
    assert dumps(loads(json.dumps(document, indent=2, sort_keys=True))) == text


def test_what_cannot_be_stored():
    with pytest.raises(TypeError, match="cannot store a Counts"):
        dumps(Accumulator().counts())


def edited(name, old, new):
    text = (GOLDEN / f"{name}.json").read_text()
    assert old in text
    return text.replace(old, new, 1)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("plain", '"version":1', '"version":4', "version 4, newer"),
        ("plain", '"streamavg"', '"other"', "not a streamavg state"),
        ("plain", '"accumulator"', '"os.system"', "inconsistent: its kind"),
        ("plain", '"version":1', '"version":true', "inconsistent"),
        ("plain", '"n":8', '"n":9', "inconsistent"),
        ("plain", '"n":8', '"n":8.0', "inconsistent"),
        ("plain", '"tp":[1', '"tp":[2', "inconsistent: the counts do not add up"),
        ("plain", '"tp":[1', '"tp":[-1', "inconsistent: a count is negative"),
        ("plain", '"tp":[1', '"tp":[18446744073709551617', "inconsistent"),
        ("plain", '"bird"', '"cat"', "inconsistent: .*twice"),
        ("plain", '"bird"', '"3"', "inconsistent: the text '3'"),
        ("plain", '"bird"', "0.5", "inconsistent"),
        ("plain", '"ignore":[]', '"ignore":["cat"]', "inconsistent"),
        ("plain", '"classes":null', '"classes":["cat"]', "inconsistent"),
        ("plain", '"max_classes":10000000', '"max_classes":2', "inconsistent"),
        ("plain", '"columns":[]', '"columns":[1]', "inconsistent"),
        ("grouped-weighted", '"columns":[]', '"columns":[1]', "inconsistent"),
        ("grouped-weighted", '"max_groups":1000000', '"max_groups":2', "inconsistent"),
        ("grouped-within", '"now":[17', '"now":[18', "inconsistent: a group has its own clock"),
        ("last", '"n":5', '"n":4', "inconsistent: the samples do not fit"),
        ("within", '"now":17', '"now":18', "inconsistent: a bucket is out of range"),
        ("fading-samples", '"newest":7', '"newest":6', "inconsistent"),
    ],
)
def test_a_damaged_text_says_how(name, old, new, message):
    with pytest.raises(ValueError, match=message):
        loads(edited(name, old, new))


def test_every_cut():
    text = (GOLDEN / "within.json").read_text()
    for length in range(len(text)):
        with pytest.raises(ValueError, match="cut short"):
            loads(text[:length])


@pytest.mark.parametrize(
    "text", ["[]", "1", "null", "{}", "[" * 10**5, b"\xff\x80", "9" * 10**5], ids=len
)
def test_texts_that_are_no_state(text):
    with pytest.raises(ValueError, match=r"not JSON|not a streamavg state"):
        loads(text)


@pytest.mark.parametrize("name", ["plain", "grouped-weighted", "counts-weighted"])
def test_a_newer_pickle_is_refused(name):
    content = (GOLDEN / f"{name}.pickle").read_bytes()
    with pytest.raises(ValueError, match="version 4, newer"):
        pickle.loads(content.replace(b"version\x94K\x01", b"version\x94K\x04"))


def test_save_replaces_the_file_and_keeps_its_mode_and_links(tmp_path):
    path, link, acc = tmp_path / "state.json", tmp_path / "link.json", batch([1], [1])
    save(Accumulator(), str(path))
    path.chmod(0o640)
    link.symlink_to(path)
    with path.open() as reader:
        save(acc, link)
        assert loads(reader.read()) == Accumulator()  # the old file was never written into
    assert (load(path), path.read_text(), path.stat().st_mode & 0o777) == (acc, dumps(acc), 0o640)
    assert sorted(os.listdir(tmp_path)) == ["link.json", "state.json"]


def test_a_failed_save_leaves_things_as_they_were(tmp_path):
    path = tmp_path / "state.json"
    save(Accumulator(), path)
    with pytest.raises(TypeError, match="pickle"):
        save(batch([b"x"], [b"x"]), path)
    (tmp_path / "folder").mkdir()
    for bad in (tmp_path / "folder", tmp_path / "absent" / "state.json"):
        with pytest.raises(OSError, match=bad.name):
            save(Accumulator(), bad)
    assert (load(path), sorted(os.listdir(tmp_path))) == (Accumulator(), ["folder", "state.json"])


def test_load_names_the_file_and_runs_no_pickle():
    with pytest.raises(ValueError, match=r"plain\.pickle: .*not JSON"):
        load(GOLDEN / "plain.pickle")


def test_save_refuses_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(ValueError, match="is a pipe or a device"):
        save(Accumulator(), pipe)
    assert pipe.is_fifo()


def test_writers_of_one_file_do_not_mix_their_drafts(tmp_path):
    states = [batch(range(k), range(k)) for k in (1, 50, 500, 2000)]

    def write(state):
        for _ in range(25):
            save(state, tmp_path / "state.json")
            assert load(tmp_path / "state.json") in states

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, states))
    assert os.listdir(tmp_path) == ["state.json"]


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() != 0, reason="needs to be root")
def test_save_keeps_the_owner_and_the_group_or_gives_no_wider_access(tmp_path):
    tmp_path.chmod(0o777)
    for writer, wanted in ((0, (12, 34, 0o664)), (56, (56, 0, 0o644))):
        path = tmp_path / f"{writer}.json"
        path.touch()
        os.chown(path, 12, 34)
        path.chmod(0o664)
        program = (
            "import os, shutil, sys, fcntl, streamavg; os.chroot(sys.argv[1]); os.chdir('/');"
            f"os.setuid({writer}); streamavg.save(streamavg.Accumulator(), {path.name!r})"
        )
        subprocess.run([sys.executable, "-c", program, tmp_path], check=True)
        found = path.stat()
        assert (found.st_uid, found.st_gid, found.st_mode & 0o777) == wanted


def test_a_checkpoint(tmp_path):
    plain = {"offset": 2**70, "files": ["a", None], "format": {"kind": "accumulator", "x": 0.1}}
    checkpoint = {"state": batch([1], [2]), **plain, "groups": Grouped(), "row": np.int64(3)}
    save(checkpoint, tmp_path / "checkpoint.json")
    loaded = load(tmp_path / "checkpoint.json")
    assert list(loaded.items()) == list(checkpoint.items())
    assert loads(dumps({})) == {}


@pytest.mark.parametrize(
    "value", [{0: 42}, (1, 2), float("nan"), [Accumulator()], date(2024, 1, 1), np.ones(2)], ids=str
)
def test_a_checkpoint_refuses_what_would_not_come_back(value):
    with pytest.raises(TypeError, match="the checkpoint's 'offset'"):
        dumps({"offset": value})
    with pytest.raises(TypeError, match="keys must be text"):
        dumps({1: 2})


@pytest.mark.skipif(os.name == "nt", reason="there are no locks to tell an abandoned draft by")
def test_a_save_replaces_the_draft_of_a_killed_writer(tmp_path):
    (tmp_path / f".streamavg-{zlib.crc32(b's.json'):08x}-0.tmp").write_text('{"format": "str')
    save(Accumulator(), tmp_path / "s.json")
    assert os.listdir(tmp_path) == ["s.json"]
    assert load(tmp_path / "s.json") == Accumulator()


@pytest.mark.parametrize("label", [1, "1"])
def test_a_stored_label_keeps_its_type(label):
    assert loads(dumps(batch([label], [label]))).classes == [label]
