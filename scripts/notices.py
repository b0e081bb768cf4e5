"""Prints the licence notices of the packages that own the given files, which are those that an installation carries."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

Notices = dict[str, list[Path]]  # By package.


def from_conda(file: Path) -> Notices:
    prefix = next((folder for folder in file.parents if (folder / "conda-meta").is_dir()), None)
    if prefix is None:
        return {}
    for record in prefix.glob("conda-meta/*.json"):
        package = json.loads(record.read_text())
        if str(file.relative_to(prefix)) in package["files"]:
            texts = [path for path in Path(package["link"]["source"], "info/licenses").rglob("*") if path.is_file()]
            texts += [prefix / path for path in package["files"] if path.startswith("share/licenses/")]
            return {f"{package['name']} {package['version']} ({package['license']})": sorted(texts)}
    return {}


def from_dpkg(file: Path) -> Notices:
    if not shutil.which("dpkg-query"):
        return {}
    # /lib is a link to /usr/lib, and a package may list its file under either.
    found = subprocess.run(
        ["dpkg-query", "--search", "*" + str(file).removeprefix("/usr")], capture_output=True, text=True
    )
    package = found.stdout.partition(":")[0]
    notice = Path("/usr/share/doc", package, "copyright")
    if not notice.is_file():
        return {}
    common = {Path(path.rstrip(".")) for path in re.findall(r"/usr/share/common-licenses/[\w.-]+", notice.read_text())}
    return {package: [notice, *sorted(path for path in common if path.is_file())]}


def main() -> None:
    notices: Notices = {}
    for file in (Path(word).resolve() for word in sys.argv[1:]):
        found = from_conda(file) or from_dpkg(file)
        if not found:
            print(f"warning: no licence notice was found for {file}; add one before you pass this on", file=sys.stderr)
        notices |= found
    print(
        "tracegraph holds code from the packages below. NVTX's headers and the viewer's dagre carry their own notices."
    )
    printed: dict[str, str] = {}
    for package, files in sorted(notices.items()):
        print(f"\n{'=' * 80}\n{package}\n{'=' * 80}")
        for file in files:
            text = file.read_text(errors="replace")
            print(f"\n--- {file.name}\n" + (f"As under {printed[text]}." if text in printed else text))
            printed.setdefault(text, package)


if __name__ == "__main__":
    main()
