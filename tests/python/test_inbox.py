import json
import os
import pickle
from pathlib import Path

import pytest
import sortroom as mail

VECTORS = json.loads((Path(__file__).parents[1] / "vectors/inbox.json").read_text("utf-8"))


@pytest.fixture(autouse=True)
def file(tmp_path, monkeypatch):
    monkeypatch.setenv("SORTROOM_HOME", str(tmp_path / "home"))
    return tmp_path / "home/nodes/a/inbox.jsonl"


def message(body, **more):
    return {"from": "human", "tier": "normal", "kind": "message", "label": body[:20], "data": {"body": body}, **more}


def say(body, **more):
    return mail.append_inbox("a", message(body, **more))


def test_digests_and_clips_match_the_shared_vectors():
    for vector in VECTORS["digests"]:
        assert mail.coalesce(vector["entries"]) == vector["digest"]
    for vector in VECTORS["clips"]:
        assert {"body": vector["body"], **mail.clip_body(vector["body"])} == vector


def test_entries_are_read_after_a_cursor_and_within_a_range():
    assert (mail.read_inbox_since("a"), mail.read_cursor("a")) == ([], None)
    first = say("one", mine={"kept": 2**70})
    rest = mail.append_inbox_batch("a", (message(f"é😀 {index}") for index in range(3000)))
    assert first["mine"] == {"kept": 2**70}
    mail.write_cursor("a", first["entry_id"])
    assert mail.read_inbox_since("a", mail.read_cursor("a")) == rest
    assert mail.read_inbox_range("a", None, rest[0]["entry_id"]) == [first, rest[0]]
    assert mail.digest_since("a", first["entry_id"]) == mail.coalesce(rest)
    canceled = [entry["entry_id"] for entry in rest]
    assert mail.cancel_pending_human_messages("a") == canceled
    assert mail.read_canceled_entry_ids("a") == set(canceled)
    assert mail.inspect_inbox("a") == {"entries": 3001, "pending": 0, "damaged": []}


def test_a_last_line_cut_at_any_byte_is_silent_until_someone_appends(file):
    before = say("before")
    start = file.stat().st_size
    say("é😀", data={"nested": before})
    whole = file.read_bytes()
    for cut in range(start + 1, len(whole) - 1):
        file.write_bytes(whole[:cut])
        assert mail.inspect_inbox("a") == {"entries": 1, "pending": 1, "damaged": []}
        after = mail.append_inbox_batch("a", [message("after")], sync=False)
        assert mail.read_inbox_since("a") == [before, *after]
        assert [damage["line"] for damage in mail.inspect_inbox("a")["damaged"]] == [2]


def test_a_line_that_python_could_not_parse_is_damage_and_blocks_nothing(file):
    entry = say("fine")
    with file.open("a") as lines:
        for value in ("9" * 5000, "[" * 500 + "]" * 500):
            lines.write(f'{json.dumps(entry)[:-1]}, "x": {value}}}\n')
    assert mail.read_inbox_since("a") == [entry]
    assert len(mail.inspect_inbox("a")["damaged"]) == 2


def test_a_lone_surrogate_is_read_as_a_replacement_and_never_written(file):
    entry = say("x", label="cut \ud83d")
    assert b"ud83d" not in file.read_bytes()
    file.write_text(json.dumps({**entry, "label": "cut \ud83d"}))
    assert (
        entry["label"] == mail.read_inbox_since("a")[0]["label"] == mail.clip_body("cut \ud83d")["text"] == "cut \ufffd"
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_by_a_windows_editor_give_the_same_entries(file, encoding):
    entries = [say("één"), say("two")]
    file.write_text(file.read_text("utf-8").replace("\n", "\n\n"), encoding, newline="\r\n")
    Path(f"{file}.cursor").write_text(entries[0]["entry_id"] + "\n", encoding, newline="\r\n")
    assert mail.read_inbox_since("a") == entries
    assert mail.inspect_inbox("a") == {"entries": 2, "pending": 1, "damaged": []}


def test_an_unknown_cursor_is_an_error_that_names_it_and_the_way_out():
    say("one")
    with pytest.raises(mail.InboxError, match=r'"ghost".*delete .*\.cursor') as caught:
        mail.read_inbox_since("a", "ghost")
    assert pickle.loads(pickle.dumps(caught.value)).code == "INBOX_UNKNOWN_ENTRY"


def test_spills_and_reports_are_private_and_all_kept(file):
    spilled = Path(say("line\n" * 500)["ref"])
    bodies = ["one", "two", "three"]
    reports = [Path(mail.push_report("b", kind="final", body=body, to=["a"])["path"]) for body in bodies]
    assert [mail.read_ref(entry["ref"]) for entry in mail.read_inbox_since("a")] == ["line\n" * 500, *bodies]
    assert all(path.stat().st_mode & 0o077 == 0 for path in [file, file.parents[2], spilled, *reports])


def test_nothing_outside_the_node_folders_is_read_or_written(file, tmp_path):
    with pytest.raises(mail.InboxError, match="node id"):
        mail.append_inbox("../../x", message("x"))
    assert list(tmp_path.iterdir()) == []
    reports, secret = file.parent / "reports", tmp_path / "home/secret"
    reports.mkdir(parents=True)
    secret.write_text("hunter2")
    (reports / "link.md").symlink_to(secret)
    os.mkfifo(reports / "pipe.md")
    for ref in [str(secret), "a:reports/../../../secret", "a:reports/link.md", "a:reports/pipe.md"]:
        say("", label="look", ref=ref)
    say("still here")
    unreadable = "  [message] look  (ref unreadable)\n" * 4
    assert mail.digest_since("a") == f"From human — 5 updates:\n{unreadable}  [message]\n    still here"


def test_a_death_is_reported_once_and_only_for_the_open_wait():
    mail.arm_wait("a", "boss")
    mail.settle_wait("a")
    assert mail.append_controller_death_notice("a", "boss") is None
    mail.arm_wait("a", "boss")
    notice, again = (mail.append_controller_death_notice("a", "boss") for _ in range(2))
    assert (again, mail.read_inbox_since("a")) == (None, [notice])


def test_a_forked_child_mints_its_own_ids():
    mail.finalize_inbox_entry(message("warm"))
    child = os.fork()
    try:
        say("both")
    finally:
        if child == 0:
            os._exit(0)
    os.waitpid(child, 0)
    assert len({entry["entry_id"] for entry in mail.read_inbox_since("a")}) == 2


@pytest.mark.parametrize("entry", [None, message("x", tier="loud"), message("x", data={"set": {1}})])
def test_bad_input_is_refused(entry):
    with pytest.raises(mail.InboxError) as caught:
        mail.append_inbox("a", entry)
    assert caught.value.code == "INBOX_INVALID"


def test_coalesce_mends_half_a_surrogate_pair_and_skips_what_is_not_text():
    entries = [message("cut \ud83d", label="\ude00!"), {"from": 5, "kind": None, "label": "odd", "data": "body"}]
    assert mail.coalesce(iter(entries)) == (
        "From human — 1 update:\n  [message] \ufffd!\n    cut \ufffd\n\nFrom system — 1 update:\n  [message] odd"
    )
