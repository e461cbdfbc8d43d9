"""The examples in the README and the API page run as they are written."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def test_the_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    lines = [
        shlex.split(line, comments=True) for block in blocks("README.md", "sh") for line in block.splitlines()
    ]
    commands = [words[3:] for words in lines if words[:3] == ["uv", "run", "haartrack"] and "0" not in words]
    assert commands[0] == ["demo"] and len(commands) > 1
    for arguments in commands:
        subprocess.run([sys.executable, "-m", "tracker.cli", *arguments], check=True)
    scripts = blocks("README.md", "python") + blocks("docs/api.md", "python")
    run = subprocess.run(
        [sys.executable, "-c", "\n".join(scripts)], check=True, capture_output=True, text=True
    )
    assert len(run.stdout.splitlines()) >= 180 and Path("faces.csv").exists() and Path("last.png").exists()


def test_links_between_pages_lead_somewhere():
    for page in (ROOT / "README.md", ROOT / "models" / "README.md", *(ROOT / "docs").glob("*.md")):
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall("^#+ (.*)", path.read_text("utf-8").lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], (
                    f"{page.name}: {anchor}"
                )
