import errno
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparkrules import InputError, RuleModel
from sparkrules.formats.storage import records
from sparkrules.formats.storage.versions import history
from sparkrules.models.model import Training
from tests.model import generators as g

pytestmark = pytest.mark.usefixtures("no_active_spark")

TRAINING = Training("Ripper", {"seed": 1}, "orders", 10, {"x": "4 bins"}, ("A note.",), trace=("A step.",))
OLD = RuleModel.parse("old: IF x > 1 THEN 'yes'\nELSE 'no'")
NEW = replace(RuleModel.parse("new: IF x > 2 THEN 'yes'\nELSE 'no'"), training=TRAINING)


@pytest.fixture(params=["local", "spark"])
def through(request):
    return request.getfixturevalue("spark") if request.param == "spark" else None


def newest_file(folder):
    return max(folder.glob("version=*/*.parquet"))


@pytest.mark.parametrize("seed", [1, 2, 4, 7])
def test_a_model_saved_through_spark_loads_with_and_without_it(seed, spark, tmp_path):
    model, path = replace(g.random_model(seed, rules=30), training=TRAINING), tmp_path / "a [b] *%20{c}"
    model.save(path, spark=spark)
    for loaded in (RuleModel.load(path, spark), RuleModel.load(path)):
        assert (loaded, loaded.training) == (model, TRAINING)


def test_a_model_is_replaced_only_when_asked_and_the_old_one_stays(through, tmp_path):
    OLD.save(tmp_path)
    for attempt in (NEW.save, RuleModel.check_save):
        with pytest.raises(InputError, match="already holds a model"):
            attempt(tmp_path, spark=through)
    NEW.save(tmp_path, overwrite=True, spark=through)

    assert RuleModel.load(tmp_path, through) == NEW
    assert list(history(RuleModel, tmp_path, through)) == [NEW, OLD]


def test_something_that_is_not_a_model_is_never_written_into(through, tmp_path):
    OLD.save(tmp_path / "models" / "one")
    (tmp_path / "notes.txt").write_text("mine")
    before = sorted(tmp_path.rglob("*"))
    for path in (tmp_path, tmp_path / "models", tmp_path / "notes.txt"):
        with pytest.raises(InputError, match="not a model"):
            NEW.save(path, overwrite=True, spark=through)
        with pytest.raises(InputError, match="no complete saved model"):
            RuleModel.load(path, through)
    RuleModel.check_save(tmp_path / "free", spark=through)
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("scheme", ["file:", "file://"])
def test_a_file_url_names_the_same_folder_with_and_without_spark(through, scheme, tmp_path):
    folder = tmp_path / "run #1?a%20b"
    OLD.save(f"{scheme}{folder}", spark=through)
    assert RuleModel.load(folder) == RuleModel.load(f"{scheme}{folder}", through) == OLD


def test_a_remote_path_without_spark_is_refused():
    with pytest.raises(InputError, match="needs a Spark session"):
        OLD.save("dbfs:/models/one")


@pytest.mark.parametrize("step", ["pyarrow.parquet.write_table", "os.fsync", "pathlib.Path.rename"])
def test_a_save_stopped_at_any_step_leaves_the_old_model(step, tmp_path, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    OLD.save(tmp_path)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(step, stop)
        NEW.save(tmp_path, overwrite=True)

    assert RuleModel.load(tmp_path) == OLD
    NEW.save(tmp_path, overwrite=True)
    assert RuleModel.load(tmp_path) == NEW


def leave_a_killed_spark_write(folder):
    attempt = folder / "version=v00000009-00000000" / "_temporary" / "0" / "task_0"
    attempt.mkdir(parents=True)
    (attempt / "part-00000.parquet").write_bytes(b"PAR1 half")


def test_what_a_killed_first_save_leaves_is_no_model_and_no_obstacle(through, tmp_path):
    leave_a_killed_spark_write(tmp_path)
    with pytest.raises(InputError, match="no complete saved model"):
        RuleModel.load(tmp_path, through)
    NEW.save(tmp_path, spark=through)
    assert RuleModel.load(tmp_path, through) == NEW


def test_after_saves_at_once_load_returns_one_of_them_whole(through, tmp_path):
    models = [g.random_model(seed) for seed in range(3)]
    with ThreadPoolExecutor(len(models)) as pool:
        list(pool.map(lambda model: model.save(tmp_path, overwrite=True, spark=through), models))
    assert RuleModel.load(tmp_path, through) in models


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_truncated_newest_version_is_refused_by_name(through, kept, tmp_path):
    OLD.save(tmp_path)
    NEW.save(tmp_path, overwrite=True)
    file = newest_file(tmp_path)
    file.write_bytes(file.read_bytes()[: int(file.stat().st_size * kept)])
    with pytest.raises(InputError, match=f"{file.parent.name}.*truncated or damaged"):
        RuleModel.load(tmp_path, through)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda table: table.slice(1), "incomplete"),
        (lambda table: table.slice(0, 1), "incomplete"),
        (lambda table: table.set_column(2, "label", [["no", "no"]]), "altered"),
        (lambda table: pa.table({"format_version": [3]}), "format version 3.*newer sparkrules"),
        (lambda table: pa.table({"x": [1]}), "holds no rules"),
        (lambda table: pa.table({"x": range(20_000)}), "more than any model"),
    ],
)
def test_a_partial_altered_or_newer_file_is_refused(damage, message, tmp_path):
    OLD.save(tmp_path)
    pq.write_table(damage(records.to_table(OLD)), newest_file(tmp_path))
    with pytest.raises(InputError, match=message):
        RuleModel.load(tmp_path)


def test_any_change_of_bytes_gives_the_same_model_or_an_input_error(tmp_path):
    model, refused = g.random_model(3, rules=4), []
    model.save(tmp_path)
    file = newest_file(tmp_path)
    original = file.read_bytes()

    @settings(max_examples=400)
    @given(st.integers(0, len(original) - 1), st.binary(min_size=1, max_size=1))
    def change(at, byte):
        file.write_bytes(original[:at] + byte + original[at + 1 :])
        try:
            assert RuleModel.load(tmp_path) == model
        except InputError:
            refused.append(at)

    change()
    assert len(refused) > 100


@pytest.mark.parametrize("unreadable", ["iterdir", "read_bytes"])
def test_a_newest_version_that_may_not_be_read_never_gives_the_older_model(monkeypatch, tmp_path, unreadable):
    def refuse_newest(path):
        if "v00000002" in str(path):
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return allowed(path)

    OLD.save(tmp_path)
    NEW.save(tmp_path, overwrite=True)
    allowed = getattr(Path, unreadable)
    monkeypatch.setattr(Path, unreadable, refuse_newest)  # File modes do not bind root.
    for read in (RuleModel.load, lambda path: list(history(RuleModel, path))):
        with pytest.raises(InputError, match=r"Permission denied.*v00000002"):
            read(tmp_path)


def documented_results(spark, path):
    """The names that the page's examples set, in Spark and in pandas."""
    page = Path(__file__).parents[2].joinpath("docs", "model-format.md").read_text(encoding="utf-8")
    results = [{"spark": spark, "path": str(path)} for _ in range(2)]
    for code, names in zip(re.findall(r"```python\n(.*?)```", page, re.DOTALL), results, strict=True):
        exec(code, names)
    return results


def test_the_documented_queries_return_the_current_rules(spark, tmp_path):
    OLD.save(tmp_path, spark=spark)
    NEW.save(tmp_path, overwrite=True)
    leave_a_killed_spark_write(tmp_path)
    in_spark, in_pandas = documented_results(spark, tmp_path)

    expected = [["new", "yes"], ["default", "no"]]
    assert [[row["id"], row["label"]] for row in in_spark["rules"].collect()] == expected
    assert in_pandas["rules"][["id", "label"]].to_numpy().tolist() == expected


def test_the_documented_list_of_each_class_picks_the_rows_that_the_model_gives_it(spark, tmp_path):
    bounds = {"a": (80, "high"), "b": (60, "mid"), "c": (40, "high"), "d": (20, "low")}
    lines = {name: f"{name}: IF x > {bound} THEN '{label}'" for name, (bound, label) in bounds.items()}
    model = RuleModel.parse("\n".join([*lines.values(), "ELSE 'mid'"]))
    model.save(tmp_path)
    in_spark, in_pandas = documented_results(spark, tmp_path)
    lists = in_pandas["lists"][["class", "id", "is_exception"]]
    assert [tuple(row) for row in in_spark["lists"].select(*lists).collect()] == list(lists.itertuples(False))
    assert lists[lists["class"] == "high"].id.tolist() == ["a", "b", "c"]

    rows = pd.DataFrame({"x": range(100)})
    for label, own in lists.groupby("class"):
        picked = [
            next(
                (not rule.is_exception for rule in own.itertuples() if x > bounds.get(rule.id, [-1])[0]),
                False,
            )
            for x in rows.x
        ]
        assert picked == (model.transform(rows).prediction == label).tolist()


def load_sample(name, folder):
    (folder / "version=v00000001-00000000").mkdir()
    shutil.copy(Path(__file__).parent / name, folder / "version=v00000001-00000000")
    return RuleModel.load(folder)


@pytest.mark.parametrize(
    "name", ["format_1/rules", "format_2/rules", "format_2/tiers", "format_2/card", "format_2/terms"]
)
def test_a_file_of_each_format_version_still_loads(tmp_path, name):
    text = (Path(__file__).parent / f"{name}.txt").read_text(encoding="utf-8")
    assert load_sample(f"{name}.parquet", tmp_path) == RuleModel.parse(text)


def test_rules_on_floats_in_format_1_meet_the_rows_that_they_met_when_saved(tmp_path):
    model = load_sample("format_1/floats.parquet", tmp_path)
    (column,) = model.columns
    rows = pd.DataFrame({column: [0.1, 0.2, 0.4, 0.5, 0.7, 0.9]}, dtype="float32")
    assert list(map(list, model.explain(rows, all_rules=True).rules_met)) == [
        ["under"],
        ["under", "listed"],
        ["above", "under"],
        ["above", "under"],
        ["above", "under", "exact"],
        ["above", "exact"],
    ]
