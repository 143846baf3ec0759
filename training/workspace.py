"""The recipes, and the directories that the training steps read and write."""

import argparse
import subprocess
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

RECIPES = tomllib.loads((Path(__file__).parent / "recipes.toml").read_text())


@dataclass(frozen=True)
class Workspace:
    language: str
    data_directory: Path
    """Holds the Parquet corpora, and `ud/` with the English and Dutch treebanks."""
    cache_directory: Path
    """Holds downloads and intermediate results."""

    @classmethod
    def from_arguments(cls, description: str | None) -> Workspace:
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("language", choices=RECIPES["languages"])
        parser.add_argument("data_directory", type=Path)
        parser.add_argument("cache_directory", type=Path)
        return cls(**vars(parser.parse_args()))

    @property
    def recipe(self) -> dict[str, Any]:
        return dict(RECIPES["languages"][self.language])

    @property
    def output_directory(self) -> Path:
        return Path(__file__).parents[1] / "python/cptm_rs/languages" / self.language

    @property
    def label_directory(self) -> Path:
        return self.cache_directory / "labels" / self.language

    @property
    def nltk_directory(self) -> Path:
        return self.cache_directory / "nltk/lib/nltk_data/corpora"

    def read_repository_file(self, location: str) -> str:
        """Return the file `REPOSITORY:PATH` at its pinned commit, cloning on first use."""
        name, path = location.split(":")
        owner, commit = RECIPES["repositories"][name].split("@")
        clone = self.cache_directory / "repositories" / name
        if not clone.exists():
            url = f"https://github.com/{owner}/{name}"
            subprocess.run(["git", "clone", "--bare", "--filter=blob:none", url, clone], check=True)
        return subprocess.check_output(["git", "-C", clone, "show", f"{commit}:{path}"]).decode()


def print_pipelines() -> None:
    """Print the names of the spaCy pipelines that a language's recipe needs."""
    recipe = Workspace.from_arguments(print_pipelines.__doc__).recipe
    print(*sorted({recipe[key] for key in ("teacher", "vectors", "peer") if key in recipe}))


if __name__ == "__main__":
    print_pipelines()
