import shutil
import subprocess
import sys
from pathlib import Path

import tracker

CALLER = """
from tracker.kernels.compiled import kernel, on_first_compile
from tracker.kernels.middle import middle

on_first_compile(lambda: print("compiling"))

@kernel
def outer():
    return middle()

print(outer())
"""
MIDDLE = """
from tracker.kernels.compiled import kernel
from tracker.kernels.far import VALUE

@kernel
def middle():
    return VALUE
"""


def test_a_change_two_files_away_recompiles_and_nothing_else_does(tmp_path):
    kernels = tmp_path / "tracker" / "kernels"
    kernels.mkdir(parents=True)
    (kernels.parent / "__init__.py").touch()
    shutil.copy(Path(tracker.__file__).parent / "kernels" / "compiled.py", kernels)
    (tmp_path / "caller.py").write_text(CALLER)
    (kernels / "middle.py").write_text(MIDDLE)

    def run(value):
        (kernels / "far.py").write_text(f"VALUE = {value}")
        return subprocess.check_output([sys.executable, "-B", "caller.py"], cwd=tmp_path, text=True).split()

    assert [run(1), run(1), run(2)] == [["compiling", "1"], ["1"], ["compiling", "2"]]
