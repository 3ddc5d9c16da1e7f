"""A file is either written whole or left as it was."""

import os

import pytest

from apperceive.support.atomic import atomic_write


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "result.bin"
    path.write_bytes(b"old")
    return path


def test_the_old_file_stays_until_the_new_one_is_complete(old):
    with atomic_write(old) as file:
        file.write(b"new")
        file.flush()
        assert old.read_bytes() == b"old"
    assert old.read_bytes() == b"new"
    assert list(old.parent.iterdir()) == [old]


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
@pytest.mark.parametrize("name", ["result.bin", "other.bin"])
def test_a_failed_write_leaves_no_trace(old, name, error):
    def write_half():
        with atomic_write(old.with_name(name)) as file:
            file.write(b"ne")
            raise error

    with pytest.raises(error):
        write_half()
    assert old.read_bytes() == b"old"
    assert list(old.parent.iterdir()) == [old]


@pytest.mark.skipif(os.name != "posix", reason="Needs POSIX permissions and links.")
def test_links_and_permissions_are_kept(old):
    link = old.with_name("link")
    link.symlink_to(old)
    old.chmod(0o640)
    with atomic_write(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert (old.read_bytes(), old.stat().st_mode & 0o777) == (b"new", 0o640)


@pytest.mark.parametrize(
    ("name", "message"), [("absent/file", "absent does not exist"), (".", "is not a file")]
)
def test_an_impossible_place_is_named(tmp_path, name, message):
    with pytest.raises(ValueError, match=message), atomic_write(tmp_path / name):
        pass
