import shutil
import subprocess

import pytest

from tests.io.support import CLIP_FRAMES
from tracker.cli.demo import write_demo_clip


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """The first second of the demo."""
    return write_demo_clip(tmp_path_factory.mktemp("demo") / "clip.mp4", CLIP_FRAMES)


@pytest.fixture
def convert(clip, tmp_path):
    """convert(name, ffmpeg's options) makes a variant of the clip."""
    if not shutil.which("ffmpeg"):
        pytest.skip("needs ffmpeg")

    def run(name, options, source=clip, before=""):
        fast = ["-preset", "ultrafast"] if "-c" not in options and "-preset" not in options else []
        command = ["ffmpeg", "-v", "error", *before.split(), "-i", source, *options.split(), *fast]
        subprocess.run([*command, f"file:{tmp_path / name}"], check=True, stdin=subprocess.DEVNULL)
        return tmp_path / name

    return run


@pytest.fixture
def haartrack(tmp_path, monkeypatch, capfd):
    """Runs the command in this process, in an empty folder. Returns (exit code, stdout, stderr)."""
    from tracker.cli import main

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["haartrack", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        return (exit.value.code or 0, *capfd.readouterr())

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tracker.kernels.compiled.on_first_compile", lambda tell: None)
    return run
