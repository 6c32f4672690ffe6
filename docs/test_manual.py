"""The links and examples of the README and the manual, apart from the Rust examples that are doctests.

It uses the debug build that `.ci/link` leaves, and the installed Python package. A block after
`<!-- excerpt: PATH -->` is not run here: its lines must be in that file, which CI builds and runs.
"""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()
BUILT = TARGET / "debug"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^(?:<!-- excerpt: (\S+) -->\n)?```(\S*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Block:
    page: Path
    excerpt_of: str
    language: str
    code: str


BLOCKS = [Block(page, *found) for page in PAGES for found in FENCED.findall(page.read_text())]


def examples(language: str) -> list[Block]:
    return [block for block in BLOCKS if block.language == language and not block.excerpt_of]


def pages_of(blocks: Sequence[Block]) -> list[Path]:
    return sorted({block.page for block in blocks})


def name(case: Path | Block) -> str:
    return (case.page if isinstance(case, Block) else case).name


def prose(page: Path) -> str:
    return FENCED.sub("", page.read_text())


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture
def folder(tmp_path: Path) -> Path:
    """A place to run examples that looks like the checkout. A tiny model stands in for SmolLM2."""
    for top in ("examples", "tests"):
        (tmp_path / top).symlink_to(ROOT / top)
    (tmp_path / "smollm2").mkdir()
    shutil.copy(ROOT / "llm/tests/data/qwen3.pte", tmp_path / "smollm2/model.pte")
    shutil.copy(ROOT / "llm/tests/data/tokenizer.json", tmp_path / "smollm2")
    return tmp_path


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page: Path) -> None:
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)(?:#([^)]*))?\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@pytest.mark.parametrize("block", [block for block in BLOCKS if block.excerpt_of], ids=name)
def test_an_excerpt_is_in_its_source(block: Block) -> None:
    remaining = (line.strip() for line in (ROOT / block.excerpt_of).read_text().splitlines())
    for line in filter(None, map(str.strip, block.code.splitlines())):
        assert line in remaining


@pytest.mark.parametrize("page", pages_of(examples("rust") + examples("rust,no_run")), ids=name)
def test_a_page_of_rust_is_a_doctest(page: Path) -> None:
    crates = (ROOT / "src/lib.rs").read_text() + (ROOT / "llm/src/lib.rs").read_text()
    assert f'/{page.name}")' in crates


def test_the_firmware_examples_compile_against_a_compiled_model(tmp_path: Path) -> None:
    program = ROOT / "tests/programs/data/kws_cortex_m/model.pte"
    command: list[str | Path] = [BUILT / "rushlight", "compile", program, "--source", ROOT]
    command += ["--target", "thumbv6m-none-eabi"]  # It has no assembly, so the host can check its code.
    subprocess.run([*command, "--int8-io", "--out", tmp_path], check=True)
    subprocess.run([*command, "--out", tmp_path / "float"], check=True)
    # An example that declares `mod model` gets the float32 form, and the others the form with int8 inputs and outputs.
    source = '#![no_std]\n#![allow(unused)]\nmod model { include!("model.rs"); }\n'
    for index, block in enumerate(examples("rust,ignore")):
        source += f"mod example{index} {{\nuse super::*;\n{block.code}}}\n"
    (tmp_path / "src/lib.rs").write_text(source)
    with (tmp_path / "Cargo.toml").open("a") as manifest:
        manifest.write('libm = "0.2"\n')
    shutil.copy(ROOT / "Cargo.lock", tmp_path)
    check = ["cargo", "check", "--manifest-path", str(tmp_path / "Cargo.toml"), "--target-dir", str(TARGET)]
    subprocess.run(check, env=os.environ | {"OUT_DIR": str(tmp_path / "float/src")}, check=True)


def test_the_c_examples_run_without_an_error(folder: Path) -> None:
    declarations, *blocks = (block.code for block in examples("c"))
    # Each call is made to assert its status. A macro is not expanded again inside itself.
    calls = ["rushlight_method_create", "rushlight_method_run", "rushlight_operator_find", "rushlight_operator_call"]
    checks = "".join(f"#define {call}(...) assert({call}(__VA_ARGS__) == RUSHLIGHT_OK)\n" for call in calls)
    scopes = "".join(f"{{\n{code}}}\n" for code in blocks)
    (folder / "main.c").write_text(
        f"#include <assert.h>\n#include <stdio.h>\n#include <rushlight.h>\n{checks}"
        "static _Alignas(16) char pte[1 << 16];\nint main(void) {\n"
        'size_t pte_bytes = fread(pte, 1, sizeof pte, fopen("examples/digits/model.pte", "rb"));\n'
        f"{declarations}{scopes}}}\n"
    )
    library = [f"-I{ROOT}/capi/include", f"-L{BUILT}", "-lrushlight_c", f"-Wl,-rpath,{BUILT}"]
    subprocess.run(["cc", "-Wall", "-Werror", "main.c", *library, "-o", "main"], cwd=folder, check=True)
    subprocess.run([folder / "main"], cwd=folder, check=True)


def python_script(page: Path) -> str:
    return "".join(block.code for block in examples("python") if block.page == page)


@pytest.mark.parametrize("page", [ROOT / "README.md", ROOT / "docs/python.md"], ids=name)
def test_python_examples_run_without_pytorch(page: Path, folder: Path) -> None:
    before_pytorch = python_script(page).partition("import torch\n")[0]
    subprocess.run([sys.executable, "-c", before_pytorch], cwd=folder, check=True)


@pytest.mark.parametrize("page", pages_of(examples("python")), ids=name)
def test_python_examples_run_with_executorch(page: Path, folder: Path) -> None:
    pytest.importorskip("executorch")
    subprocess.run([sys.executable, "-c", python_script(page)], cwd=folder, check=True)


def is_self_contained(block: Block) -> bool:
    return all(line.startswith("rushlight ") and "--device cuda" not in line for line in block.code.splitlines())


@pytest.mark.parametrize("block", [block for block in examples("sh") if is_self_contained(block)], ids=name)
def test_rushlight_commands_succeed(block: Block, folder: Path) -> None:
    path = f"{BUILT}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["bash", "-ec", block.code], cwd=folder, env=os.environ | {"PATH": path}, check=True)
