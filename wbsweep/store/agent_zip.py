"""The agent as a zipapp, named by its content."""

import hashlib
import importlib.util
import io
import marshal
from pathlib import Path

import wbsweep.agent
from wbsweep.store.files import write_atomically

# In a syntax that any Python can read, so that an old one gets to say that it is old.
_MAIN = b"""import sys
if sys.version_info < (3, 8):
    sys.exit("wbsweep: %s is older than Python 3.8. Name a newer one in `python`." % sys.executable)
import wbsweep_agent.__main__
"""
_UNCHECKED_HASH_PYC = importlib.util.MAGIC_NUMBER + (1).to_bytes(4, "little") + bytes(8)


class AgentZip:
    def __init__(self) -> None:
        files = sorted(Path(wbsweep.agent.__file__).parent.glob("*.py"))
        self._sources = {
            "__main__.py": _MAIN,
            **{f"wbsweep_agent/{each.name}": each.read_bytes() for each in files},
        }
        digest = hashlib.sha256(b"".join([_UNCHECKED_HASH_PYC, *self._sources.values()])).hexdigest()
        self.path = f"agents/{digest[:16]}.pyz"  # relative to the runs folder

    def write(self, runs_dir: Path) -> None:
        if (runs_dir / self.path).exists():
            return
        import zipfile

        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for name, source in self._sources.items():
                archive.writestr(zipfile.ZipInfo(name), source, zipfile.ZIP_DEFLATED)
                # A Python of our own version starts from the bytecode; any other ignores it.
                bytecode = _UNCHECKED_HASH_PYC + marshal.dumps(
                    compile(source, name, "exec", dont_inherit=True)
                )
                archive.writestr(zipfile.ZipInfo(f"{name}c"), bytecode, zipfile.ZIP_DEFLATED)
        write_atomically(runs_dir / self.path, content.getvalue())
