"""Asking a remote whether it has a commit. Tracking refs may be stale, so they prove nothing."""

import tempfile
from pathlib import Path

from wbsweep.errors import Refusal
from wbsweep.snapshot.git import Git, GitFailed
from wbsweep.snapshot.tree import Tree
from wbsweep.snapshot.urls import access_options, split_credentials, submodule_url
from wbsweep.store.code import GIT_CREDENTIALS

_GIVE_UP_ON_SILENCE = ("-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=30")


def seems_pushed(git: Git, commit: str) -> bool:
    """As of the last fetch: good enough for a note, and it needs no network."""
    return not git.text("rev-list", "-1", commit, "--not", "--remotes")


def require_on_a_remote(git: Git, commit: str, tree: Tree) -> None:
    """The commit must be on one of this clone's remotes."""
    refusals = []
    for remote in sorted(git.text("remote").split(), key=lambda name: name != "origin"):
        try:
            return require_on(git, commit, tree, *split_credentials(git.text("remote", "get-url", remote)))
        except Refusal as refusal:
            refusals.append(refusal)
    raise next(iter(refusals), None) or Refusal(
        "git.require_pushed is set, but this repository has no remote.", "Add a remote and push to it."
    )


def require_on(git: Git, commit: str, tree: Tree, url: str, credentials: str | None) -> None:
    """The commit must be at `url`, and each submodule's commit where .gitmodules says."""
    wanted = [(git, commit, url, "")]
    for one in tree.submodules:
        if all(one.urls):
            wanted.append(
                (one.git, one.commit, submodule_url(url, one.urls), f" of the submodule {one.path}")
            )
    options = [*_GIVE_UP_ON_SILENCE, *(access_options(url) if credentials else ())]
    for clone, its_commit, its_url, whose in wanted:
        shown = split_credentials(its_url)[0]
        try:
            found = _is_on(clone, its_commit, its_url, options, {GIT_CREDENTIALS: credentials or ""})
        except GitFailed as error:
            raise Refusal(
                f"Could not ask {shown} for commit {its_commit[:10]}{whose}: "
                f"{error.cause.replace(its_url, shown)}",
                "Check the address, the network and your access to it.",
            ) from None
        if not found:
            raise Refusal(f"Commit {its_commit[:10]}{whose} is not on {shown}.", "Push it there first.")


def _is_on(git: Git, commit: str, url: str, options: list[str], env: dict[str, str]) -> bool:
    refs = git.using(*options, **env).text("ls-remote", "--", url)
    tips = {line.split("\t")[0] for line in refs.splitlines()}
    beyond = ("rev-list", "-1", "--ignore-missing", "--stdin", commit)
    if commit in tips or not git.text(*beyond, stdin="".join(f"^{tip}\n" for tip in tips)):
        return True
    # The remote has moved on, or this clone is shallow: fetch its commits, without their files, to one side.
    with tempfile.TemporaryDirectory(prefix="wbsweep-") as folder:
        scratch = Git(Path(folder))
        with_access = scratch.using("-c", f"include.path={git.common_dir}/config", *options, **env)
        with_access.run("clone", "--quiet", "--bare", "--template=", "--filter=tree:0", "--", url, ".")
        return commit in scratch.using("--git-dir=.").text("rev-list", "--all").split()
