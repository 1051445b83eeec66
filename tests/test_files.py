import os

import pytest

from gbnf_lab.errors import LabError
from gbnf_lab.files import replacing, require_distinct, write_text


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "folder" / "a.gbnf").parent.mkdir()
    path.write_text("the old text")
    return path


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_a_write_reaches_every_name_of_the_file(file, link):
    link(file, other := file.with_name("b.gbnf"))
    write_text(other, "new")
    assert file.read_text() == "new"
    assert file.samefile(other)
    assert sorted(file.parent.iterdir()) == [file, other]


def test_a_write_keeps_permissions_and_owner(file):
    if os.geteuid() == 0:
        os.chown(file, 1234, 5678)
    file.chmod(0o640)
    os.utime(file, (0, 0))
    before = file.stat()
    write_text(file, "new")
    after = file.stat()
    assert (after.st_mode, after.st_uid, after.st_gid) == (0o100640, before.st_uid, before.st_gid)
    assert after.st_mtime > before.st_mtime


def test_a_private_file_is_private_while_it_is_written(file):
    file.chmod(0o600)
    with replacing(file) as scratch:
        scratch.write_text("new")
        assert scratch.stat().st_mode & 0o777 == 0o600


def test_a_read_only_file_is_refused(file):
    file.chmod(0o444)
    with pytest.raises(LabError, match="read-only"):
        write_text(file, "new")
    assert file.read_text() == "the old text"


def test_a_failed_write_leaves_the_file_as_it_was(file):
    with pytest.raises(LabError, match="No space"), replacing(file) as scratch:
        scratch.write_text("half")
        raise OSError(28, "No space left on device")
    assert file.read_text() == "the old text"
    assert list(file.parent.iterdir()) == [file]


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_output_may_not_be_an_input(file, link):
    link(file, other := file.with_name("b.gbnf"))
    for output in file, other:
        with pytest.raises(LabError, match="overwrite the input"):
            require_distinct(output, [None, file.with_name("absent"), file])
    require_distinct(file.with_name("new"), [file])
