"""Starting a container: furnish it, start it, and listen until it has got going.

Variables travel as an owner-only file copied into the container itself. So they touch no disk of the
user's, need no mount that root on NFS or SELinux could refuse, and cannot outlive the container.
"""

import io
import tarfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from importlib.resources import files

from docker.errors import DockerException, NotFound
from requests import RequestException

from wbsweep.errors import WbsweepError
from wbsweep.targets.docker.container import Container
from wbsweep.targets.docker.engine import Engine
from wbsweep.targets.secret_files import as_shell_exports

START_SCRIPT = "/wbsweep/start.sh"
GPU_LOCKS = "/wbsweep/gpus"
HOME = "/wbsweep/home"
_VARIABLES = "/wbsweep/private/variables"
_STARTED = "wbsweep: started\n"


def start_job(
    engine: Engine, container: Container, variables: Mapping[str, str], folders: Sequence[str]
) -> str:
    """The id of a container that has read its variables and holds its GPUs. It may write to `folders`."""
    with _created(engine, container) as identifier:
        engine.api.put_archive(identifier, "/", _furniture(engine, identifier, container, variables, folders))
        said = _start_and_listen(engine, identifier)
        if _STARTED not in said:
            raise WbsweepError(
                f"The container {container.name} ended as it started: {said.strip()}",
                "Check the image and docker.user with `wbsweep doctor --target docker`.",
            )
    return identifier


def output_of(engine: Engine, container: Container) -> str:
    """Run a short command to its end."""
    with _created(engine, container) as identifier:
        said = _start_and_listen(engine, identifier)
    remove(engine, identifier)
    return said.strip()


def remove(engine: Engine, identifier: str) -> None:
    with suppress(NotFound):
        try:
            engine.api.remove_container(identifier, force=True, v=True)
        except DockerException as error:
            if "in progress" not in str(error):
                raise
            engine.api.wait(identifier, condition="removed")


@contextmanager
def _created(engine: Engine, container: Container) -> Iterator[str]:
    try:
        yield container.create(engine)
    except BaseException:
        # By name, because Ctrl-C may come before the id does.
        with suppress(DockerException, RequestException):
            remove(engine, container.name)
        raise


def _start_and_listen(engine: Engine, identifier: str) -> str:
    said = ""
    with closing(engine.api.attach(identifier, stream=True)) as output:
        engine.api.start(identifier)
        while _STARTED not in said and (chunk := next(output, b"")):
            said += chunk.decode(errors="replace")
    return said


def _furniture(
    engine: Engine,
    identifier: str,
    container: Container,
    variables: Mapping[str, str],
    folders: Sequence[str],
) -> bytes:
    """An archive to unpack at the container's root."""
    user = container.user
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:

        def add(path: str, mode: int, content: bytes | None = None, owned: bool = True) -> None:
            entry = tarfile.TarInfo(path.lstrip("/"))
            entry.mode, entry.size = mode, len(content or b"")
            entry.type = tarfile.DIRTYPE if content is None else tarfile.REGTYPE
            entry.uid, entry.gid = (user.uid, user.gid) if owned else (0, 0)
            tar.addfile(entry, io.BytesIO(content or b""))

        for folder in ("/wbsweep", HOME, *folders):
            add(folder, 0o755)
        add(_VARIABLES.rpartition("/")[0], 0o700)
        add(_VARIABLES, 0o600, as_shell_exports(variables))
        add(START_SCRIPT, 0o644, files(__package__).joinpath("start.sh").read_bytes())
        # ssh, git and `pwd.getpwuid` fail for a uid with no name.
        accounts = _read(engine, identifier, "/etc/passwd").splitlines()
        known = any(line.split(b":")[2:3] == [b"%d" % user.uid] for line in accounts)
        if not known and not any(mount.covers("/etc/passwd") for mount in container.mounts):
            accounts.append(f"{user.name}:x:{user.uid}:{user.gid}::{HOME}:/bin/sh".encode())
            add("/etc/passwd", 0o644, b"\n".join([*accounts, b""]), owned=False)
    return archive.getvalue()


def _read(engine: Engine, identifier: str, path: str) -> bytes:
    try:
        chunks, _ = engine.api.get_archive(identifier, path)
    except NotFound:
        return b""
    with tarfile.open(fileobj=io.BytesIO(b"".join(chunks))) as tar:
        entry = tar.getmembers()[0]
        return file.read() if entry.isfile() and (file := tar.extractfile(entry)) else b""
