"""Builds the two C libraries; pyproject.toml describes the rest."""

from pathlib import Path

from setuptools import Extension, setup

# Contraction is off so that x86 and Arm round alike and give identical detections.
FLAGS = ["-std=c11", "-O3", "-ffp-contract=off", "-fno-math-errno"]


def library(folder: str, name: str) -> Extension:
    """Describe a plain shared library made of one folder's C files."""
    package = Path("evtrack_ros")
    return Extension(
        f"{package}.{folder}.{name}",
        sources=sorted(map(str, (package / folder).glob("*.c"))),
        depends=sorted(map(str, package.rglob("*.h"))),
        include_dirs=[str(package)],
        libraries=["m"],
        extra_compile_args=FLAGS,
    )


setup(ext_modules=[library("clustering", "libcore"), library("sources", "libdecoders")])
