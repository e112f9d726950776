"""The browser viewer: one front end, served on loopback or copied into a folder."""

from pathlib import Path

ASSETS = Path(__file__).parent / "assets"
