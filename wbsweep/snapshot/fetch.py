"""The shell lines with which a job gets the code. They need only sh and tar, or git in clone mode."""

from shlex import join, quote

from wbsweep.snapshot.urls import access_options, is_local
from wbsweep.store.code import GIT_CREDENTIALS, Code


def fetch_lines(code: Code, runs_root: str, patch_path: str) -> list[str]:
    """Lines that fill the empty folder `$into`, or fail with a message. They change no variable or folder."""
    fail = "fail() { printf 'wbsweep: %s\\n' \"$*\" >&2; exit 1; }"
    lines = _clone(code, code.clone_url, patch_path) if code.clone_url else _unpack(code, runs_root)
    return ["(", *(f"  {line}" for line in [fail, *lines]), ")"]


def _unpack(code: Code, runs_root: str) -> list[str]:
    mend = "wbsweep resume makes it again."
    return [
        f"archive={quote(f'{runs_root}/{code.archive}')}",
        '[ -r "$archive" ] || fail "Cannot read the snapshot $archive. Jobs must be able to reach runs_dir."',
        'command -v tar >/dev/null || fail "tar is not installed here, and the snapshot needs it."',
        "if command -v openssl >/dev/null; then set -- openssl dgst -sha256 -r",
        "elif command -v sha256sum >/dev/null; then set -- sha256sum",
        "elif command -v shasum >/dev/null; then set -- shasum -a 256",
        'else fail "One of sha256sum, shasum and openssl is needed to verify the snapshot."; fi',
        "# Verified while it is unpacked: nothing uses the folder unless both succeed.",
        '(cd "${into:?}" && exec tar -xmof -) <"$archive" &',
        'checksum=$("$@" <"$archive") || checksum=',
        'wait "$!" && unpacked=yes || unpacked=',
        f'[ "${{checksum%% *}}" = {code.archive_sha256} ] ||',
        f'  fail "The snapshot $archive is damaged: its checksum differs. {mend}"',
        '[ "$unpacked" ] || fail "Could not unpack the snapshot into $into."',
    ]


def _clone(code: Code, url: str, patch_path: str) -> list[str]:
    options = [
        "-c",
        "core.autocrlf=false",
        "-c",
        "core.hooksPath=/dev/null",
        "-c",
        "advice.detachedHead=false",
    ]
    if is_local(url):
        options += ["-c", "protocol.file.allow=always"]
    lines = [
        f"url={quote(url)} commit={quote(code.commit)}",
        'command -v git >/dev/null || fail "git is not installed here, and git.clone_url needs it."',
        'cd "${into:?}" || exit',
        "unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE",
        "export GIT_TERMINAL_PROMPT=0 GIT_LFS_SKIP_SMUDGE=1",
        f"set -- git {join(options)}",
    ]
    if access := access_options(url):
        lines += [
            "# shellcheck disable=SC2016",
            f'if [ "${{{GIT_CREDENTIALS}:-}}" ]; then set -- "$@" {join(access)}; fi',
        ]
    lines += [
        '{ "$@" init -q --template= . && "$@" remote add -- origin "$url"; } || fail "Could not write in $into."',
        "# Not every server hands out a single commit.",
        '"$@" fetch -q --depth 1 origin "$commit" ||',
        '  "$@" fetch -q origin \'+refs/*:refs/remotes/origin/*\' || fail "Could not fetch from $url."',
        '"$@" checkout -q --detach "$commit" || fail "Commit $commit is not on $url."',
        '"$@" submodule -q update --init --recursive --depth 1 || {',
        '  "$@" submodule -q foreach --recursive \'git fetch -q --unshallow origin "+refs/*:refs/remotes/origin/*" || :\'',
        '  "$@" submodule -q update --init --recursive',
        '} || fail "Could not fetch the submodules of $commit."',
        "if git grep -q --recurse-submodules filter=lfs -- '*.gitattributes'; then",
        '  git lfs version >/dev/null 2>&1 || fail "git-lfs is not installed here, and $url needs it."',
        "  lfs='git lfs install --local --skip-repo >/dev/null && git lfs pull'",
        '  { "$@" -c "alias.get-lfs=!$lfs" get-lfs && "$@" submodule -q foreach --recursive "$lfs"; } ||',
        '    fail "Could not fetch the Git LFS files of $commit."',
        "fi",
    ]
    if code.dirty_files:
        lines.append(
            f'"$@" apply --whitespace=nowarn <{quote(patch_path)} || fail "Could not apply the uncommitted changes."'
        )
    return [*lines, "find . -name .git -prune -exec rm -rf {} +"]
