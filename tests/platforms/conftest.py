import shutil

import pytest

from tests.platforms.environments import CHECKOUT, uv
from tests.platforms.orders import orders
from tests.platforms.processes import run


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """A git repository of the working tree as it is now, without what git ignores."""
    folder = tmp_path_factory.mktemp("repository")
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT).stdout
    for name in listed.split("\0"):
        if (CHECKOUT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, folder / name)
    settings = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], ["commit", "--message=Snapshot"]):
        run("git", *settings, *command, cwd=folder)
    return folder


@pytest.fixture(scope="session")
def wheel(repository):
    uv("build", "--wheel", repository)
    (built,) = repository.glob("dist/*.whl")
    return built


@pytest.fixture(scope="session")
def orders_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("input") / "orders.parquet"
    orders().to_parquet(path)
    return path


@pytest.fixture
def work(tmp_path):
    """A folder to run the command in, with orders/, rules.txt and an empty results/."""
    table = orders()
    (tmp_path / "orders").mkdir()
    for part in range(4):
        table[part::4].to_parquet(tmp_path / "orders" / f"{part}.parquet", index=False)
    (tmp_path / "rules.txt").write_text("label: late\nif kg > 3.5 then 'yes'\nelse 'no'\n")
    (tmp_path / "results").mkdir()
    return tmp_path
