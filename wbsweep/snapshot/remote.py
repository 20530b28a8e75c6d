"""Asking a remote whether it has a commit. Tracking refs may be stale, so they prove nothing."""

import tempfile
from pathlib import Path

from wbsweep.errors import Refusal
from wbsweep.snapshot.git import Git, GitFailed
from wbsweep.snapshot.tree import Tree
from wbsweep.snapshot.urls import access_options, split_credentials, submodule_url
from wbsweep.store.code import GIT_CREDENTIALS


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
    options = access_options(url) if credentials else []
    for clone, its_commit, its_url, whose in wanted:
        shown = split_credentials(its_url)[0]
        try:
            found = _is_on(clone.using(*options, **{GIT_CREDENTIALS: credentials or ""}), its_commit, its_url)
        except GitFailed as error:
            raise Refusal(
                f"Could not ask {shown} for commit {its_commit[:10]}{whose}: "
                f"{error.cause.replace(its_url, shown)}",
                "Check the address, the network and your access to it.",
            ) from None
        if not found:
            raise Refusal(f"Commit {its_commit[:10]}{whose} is not on {shown}.", "Push it there first.")


def _is_on(git: Git, commit: str, url: str) -> bool:
    git = git.using("-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=30")
    tips = {line.split("\t")[0] for line in git.text("ls-remote", "--", url).splitlines()}
    beyond = ("rev-list", "-1", "--ignore-missing", "--stdin", commit)
    if commit in tips or not git.text(*beyond, stdin="".join(f"^{tip}\n" for tip in tips)):
        return True
    # The remote has moved on, or this clone is shallow: fetch its commits, without their files, to one side.
    with tempfile.TemporaryDirectory(prefix="wbsweep-") as folder:
        access = git.options[git.options.index("-c") :]
        scratch = Git(Path(folder), ("-c", f"include.path={git.common_dir}/config", *access), git.env)
        scratch.run("clone", "--quiet", "--bare", "--template=", "--filter=tree:0", "--", url, ".")
        return commit in Git(Path(folder), ("--git-dir=.",)).text("rev-list", "--all").split()
