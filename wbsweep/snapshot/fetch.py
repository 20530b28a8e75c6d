"""The shell lines with which a job gets the code. They need only sh and tar, or git in clone mode."""

from shlex import join, quote

from wbsweep.snapshot.urls import access_options, as_options, is_local
from wbsweep.store.code import GIT_CREDENTIALS, Code

_FAIL = """fail() { printf 'wbsweep: %s\\n' "$*" >&2; exit 1; }"""

_UNPACK = """\
[ -r "$archive" ] || fail "Cannot read the snapshot $archive. Jobs must be able to reach runs_dir."
command -v tar >/dev/null || fail "tar is not installed here, and the snapshot needs it."
if command -v openssl >/dev/null; then set -- openssl dgst -sha256 -r
elif command -v sha256sum >/dev/null; then set -- sha256sum
elif command -v shasum >/dev/null; then set -- shasum -a 256
else fail "One of openssl, sha256sum and shasum is needed to verify the snapshot."; fi
# Verified while it is unpacked: nothing uses the folder unless both succeed.
(cd "${into:?}" && exec tar -xmof -) <"$archive" &
found=$("$@" <"$archive") || found=
unpacked=yes
wait "$!" || unpacked=
[ "$found" ] || fail "$1 could not verify the snapshot $archive."
[ "${found%% *}" = "$checksum" ] ||
  fail "The snapshot $archive is damaged. Delete it, and wbsweep resume makes it again."
[ "$unpacked" ] || fail "Could not unpack the snapshot into $into."
""".splitlines()

_GIT_SETTINGS = (
    "core.autocrlf=false",
    "core.hooksPath=/dev/null",
    # With these, LFS content that cannot be had fails the checkout. `git lfs pull` may leave pointers.
    "filter.lfs.process=git-lfs filter-process",
    "filter.lfs.required=true",
    "lfs.skipdownloaderrors=false",
)

# "$@" is git with its options. Not every server hands out a single commit, hence the second tries.
_CLONE = """\
command -v git >/dev/null || fail "git is not installed here, and git.clone_url needs it."
cd "${into:?}" || exit
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_LFS_SKIP_SMUDGE
export GIT_TERMINAL_PROMPT=0
everything='+refs/*:refs/remotes/origin/*'
{ "$@" init -q --template= . && "$@" remote add -- origin "$url"; } || fail "Could not write in $into."
"$@" fetch -q --depth 1 origin "$commit" || "$@" fetch -q origin "$everything" ||
  fail "Could not fetch from $url. Jobs need a way to reach it, and access to it."
lfs="Files kept in Git LFS need git-lfs here, and their content on the remote."
{ "$@" update-ref --no-deref HEAD "$commit" && "$@" reset -q --hard; } ||
  fail "Could not check out commit $commit from $url. $lfs"
"$@" submodule -q update --init --recursive --depth 1 || {
  "$@" submodule -q foreach --recursive "git fetch -q --unshallow origin '$everything' || :" &&
    "$@" submodule -q update --init --recursive --force
} || fail "Could not fetch the submodules of commit $commit. $lfs"
""".splitlines()


def fetch_lines(code: Code, runs_root: str, patch_path: str) -> list[str]:
    """Lines that fill the empty folder `$into`, or fail with a message. They change no variable or folder."""
    if code.clone_url:
        lines = _clone(code, code.clone_url, patch_path)
    else:
        archive = f"{runs_root}/{code.archive}"
        lines = [f"archive={quote(archive)}", f"checksum={code.archive_sha256}", *_UNPACK]
    return ["(", *(f"  {line}" for line in [_FAIL, *lines]), ")"]


def _clone(code: Code, url: str, patch_path: str) -> list[str]:
    settings = [*_GIT_SETTINGS]
    if is_local(url):
        settings.append("protocol.file.allow=always")  # for its submodules
    lines = [f"url={quote(url)}", f"commit={quote(code.commit)}", f"set -- git {join(as_options(settings))}"]
    if access := access_options(url):
        lines.append("# shellcheck disable=SC2016")
        lines.append(f'if [ "${{{GIT_CREDENTIALS}:-}}" ]; then set -- "$@" {join(access)}; fi')
    lines += _CLONE
    if code.dirty_files:
        lines.append(f'"$@" apply --whitespace=nowarn <{quote(patch_path)} ||')
        lines.append('  fail "Could not apply the uncommitted changes."')
    return [*lines, "find . -name .git -prune -exec rm -rf {} +"]
