"""`cuda-overhead init`: make a workspace."""

import shlex
from argparse import Namespace

from cuda_overhead.app import init, init_library
from cuda_overhead.subject.checkout import user_repo
from cuda_overhead.subject.checkout.subject import is_library
from cuda_overhead.system import FINE, CannotMeasure

_MEASURE = "asv run 'HEAD^!'", "asv publish"


def main(args: Namespace, _open_workspace: object) -> int:
    if not (args.folder or args.repo):
        raise CannotMeasure("Name a folder for the workspace, or a repo with --repo.")
    repo = args.repo and user_repo.at_path(args.repo)
    folder = args.folder or repo / init_library.USUAL_FOLDER
    if repo and is_library(repo):
        workflows = init_library.create(folder, args.repo)
        print(f"Made a workspace in {folder}, and two workflows in {workflows}.")
        print(f"Put a call of your library into {folder / init_library.EXAMPLE}. Then:")
    else:
        init.create(folder, bare=args.bare, settings=init.for_repo(folder, args.repo))
        print("Made a workspace. Next:")
    for step in (f"cd {shlex.quote(str(folder))}", *_MEASURE):
        print(f"  {step}")
    return FINE
