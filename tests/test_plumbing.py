import os
import subprocess
import sys
import threading

import pytest

from mlc.errors import MlcError
from mlc.files import replacing
from mlc.parallel import cores, each


def test_nested_work_keeps_its_order_and_its_share_of_cores():
    lock, counts = threading.Lock(), [0]

    def inner(item):
        with lock:
            counts.append(counts[-1] + 1)
        threading.Event().wait(0.002)
        with lock:
            counts.append(counts[-1] - 1)
        return item

    with cores(3):
        found = each(lambda outer: each(inner, range(outer, outer + 6)), range(4))
    assert found == [list(range(outer, outer + 6)) for outer in range(4)]
    assert 1 < max(counts) <= 3


def test_the_first_failure_is_raised():
    with cores(4), pytest.raises(ValueError, match="'b'"):
        each(int, ["1", "b", "c", "4"])


@pytest.mark.parametrize(
    ("fault", "raised"), [(KeyboardInterrupt, KeyboardInterrupt), (OSError(28, "full"), MlcError)]
)
def test_a_failed_write_leaves_the_old_file(tmp_path, fault, raised):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(raised), replacing(path) as draft:
        draft.write_text("half")
        raise fault
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


GATHER = """
import sys, numpy as np
from mlc.learners.products import submatrix
assert submatrix(np.eye(3), np.array([2]), np.array([2, 0])).tolist() == [[1, 0]]
print("numba" in sys.modules)
"""


def compiles(cache):
    done = subprocess.run(
        [sys.executable, "-c", GATHER],
        env=os.environ | {"MLC_CACHE": str(cache)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip() == "True"


def test_compiled_code_is_kept_and_made_again_if_damaged(tmp_path):
    assert [compiles(tmp_path), compiles(tmp_path)] == [True, False]
    (kept,) = tmp_path.rglob("*.o")
    kept.write_bytes(kept.read_bytes()[:-9])
    assert compiles(tmp_path)


def test_a_cache_that_cannot_be_written_is_no_error(tmp_path):
    (tmp_path / "file").touch()
    assert compiles(tmp_path / "file" / "cache")
