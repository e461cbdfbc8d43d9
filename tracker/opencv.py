"""A check that the installed OpenCV is one that can track."""

from tracker.errors import HaartrackError

_REINSTALL = (
    "uninstall every opencv-* package, then install opencv-contrib-python 5.1 or later "
    "(opencv-contrib-python-headless on a server)"
)


def require_opencv() -> None:
    try:
        import cv2
    except ImportError as error:
        cause = str(error).partition("\n")[0]
        remedy = _REINSTALL
        if "cannot open shared object file" in cause:
            remedy = "install the libraries it needs (Debian and Ubuntu: apt install libgl1 libglib2.0-0)"
        raise HaartrackError(f"OpenCV can't be loaded ({cause}): {remedy}") from error
    if not hasattr(cv2, "CascadeClassifier"):
        raise HaartrackError(f"another OpenCV wheel, with no face detector, has replaced ours: {_REINSTALL}")
