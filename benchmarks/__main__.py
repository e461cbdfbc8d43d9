"""python -m benchmarks DATA [SUITE...]"""

import argparse
import os
import platform
import re
import sys
from importlib.metadata import version
from pathlib import Path
from time import perf_counter

import cv2

from benchmarks.data import Setup
from benchmarks.processes import PEER_PACKAGES, ROOT
from benchmarks.results import markdown, write_section
from benchmarks.suites import (
    clips,
    commands,
    confidence,
    exact,
    faces,
    finding,
    news,
    people,
    shots,
    signals,
    speed,
    stills,
)
from tracker.errors import HaartrackError

SUITES = {
    "whole": speed.whole,
    "step": speed.step,
    "latency": speed.latency,
    "command": commands.command,
    "archive": commands.archive,
    "soak": commands.soak,
    "finding": finding.finding,
    "clips": clips.clips,
    "composites": exact.composites,
    "300w": stills.w300,
    "unseen": stills.unseen,
    "faces": faces.faces,
    "motion": exact.motion,
    "jitter": exact.jitter,
    "smoothing": clips.smoothing,
    "confidence": confidence.confidence,
    "cuts": shots.cuts,
    "people": people.people,
    "news": news.news,
    "signals": signals.signals,
}
PAGE = ROOT / "docs" / "benchmarks.md"
REPORT_ONLY = {"unseen", "people"}  # their data has no part to tune on


def _conditions(setup: Setup) -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    libraries = [f"{name} {version(name)}" for name in ("numba", "onnxruntime", "opencv-contrib-python")]
    peers = [package.replace("==", " ") for package in PEER_PACKAGES if "==" in package]
    return (
        f"{setup.split.capitalize()} split{', quick run' * setup.quick}; model {setup.model.digest[:8]}; "
        f"{processor[1] if processor else platform.machine()}, {os.cpu_count()} cores; "
        f"Python {platform.python_version()}, {', '.join(libraries + peers)}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description="Measure haartrack beside dlib, MediaPipe and YuNet.",
        epilog="suites:\n" + "\n".join(f"  {name:12}{suite.__doc__}" for name, suite in SUITES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("data", type=Path, help="the folder with stills/ and clips/")
    parser.add_argument("suites", nargs="*", metavar="suite", help="default: all but soak")
    parser.add_argument("--split", choices=["tune", "report"], default="report")
    parser.add_argument("--model", type=lambda path: Path(path).resolve(), help="default: the shipped model")
    parser.add_argument("--quick", action="store_true", help="a few clips and images, to see that it runs")
    parser.add_argument("--write-docs", action="store_true", help="put the results in docs/benchmarks.md")
    options = parser.parse_intermixed_args()

    available = [name for name in SUITES if options.split == "report" or name not in REPORT_ONLY]
    if unknown := [name for name in options.suites if name not in available]:
        parser.error(f"the {options.split} split has no suite {unknown[0]}; it has {', '.join(available)}")
    if options.write_docs and (options.quick or options.split == "tune"):
        parser.error("the docs take only full runs on the report split")
    if not (options.data / "clips" / "clips.csv").is_file():
        parser.error(f"{options.data} has no clips/clips.csv")

    cv2.setNumThreads(1)
    setup = Setup(options.data.resolve(), options.split, options.model, options.quick)
    conditions = _conditions(setup)
    print(conditions)
    for name in options.suites or [name for name in available if name != "soak"]:
        start = perf_counter()
        results = list(SUITES[name](setup))
        print(f"\n## {name} ({perf_counter() - start:.0f} s)\n\n{markdown(results)}", flush=True)
        if options.write_docs:
            write_section(PAGE, name, results)
            write_section(PAGE, "conditions", conditions)


if __name__ == "__main__":
    try:
        main()
    except HaartrackError as error:
        sys.exit(f"error: {error}")
