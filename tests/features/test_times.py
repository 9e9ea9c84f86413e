from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from sparkrules import CompactRules, InputError, Ripper, RuleModel, Scorecard
from tests.learners.tables import LEARNERS, accuracy, columns_tested, conditions


def times(rng, days, rows=6_000, start="2022-01-01"):
    seconds = np.sort(rng.integers(0, days * 86_400, rows))
    return pd.Series(pd.Timestamp(start) + pd.to_timedelta(seconds, "s"))


@pytest.mark.parametrize(
    ("part", "is_bad"),
    [
        ("hour", lambda at: at.hour < 5),
        ("weekday", lambda at: at.day_of_week > 4),
        ("day", lambda at: at.day <= 10),
        ("month", lambda at: at.month == 12),
    ],
)
@pytest.mark.parametrize("learner", [*LEARNERS, Scorecard])
def test_a_part_of_a_time_that_recurs_is_found_and_holds_later(learn, rng, learner, part, is_bad):
    frame, later = (pd.DataFrame({"at": times(rng, 1_095, start=start)}) for start in ("2021", "2024"))
    frame, later = (one.assign(y=is_bad(one["at"].dt)) for one in (frame, later))
    model = learn(learner, frame)
    assert columns_tested(model) == {f"{part}(at)"}
    assert accuracy(model, later) == 1
    assert list(model.columns) == ["at"]


def test_the_time_zone_is_the_models_and_not_the_sessions(learn, rng, in_spark):
    at = times(rng, 365).dt.tz_localize("UTC")
    frame = pd.DataFrame({"at": at, "y": at.dt.tz_convert("America/New_York").dt.hour < 6})
    model, table = learn(CompactRules, frame, time_zone="America/New_York"), in_spark(frame)

    assert conditions(model) == {"hour(at) <= 5"}
    assert "time zone: America/New_York" in str(model)
    assert CompactRules(label="y", time_zone="America/New_York", collect_limit_mb=0).fit(table) == model
    assert model.evaluate(table).accuracy == 1
    assert accuracy(model, frame.assign(at=at.dt.tz_convert("Asia/Tokyo"))) == 1
    assert accuracy(replace(model, time_zone="UTC"), frame) < 0.7
    assert CompactRules(label="y", start_from=model).fit(frame).time_zone == "America/New_York"
    assert not RuleModel.parse(str(model).replace("America/New_York", "UTC")).is_counted
    with pytest.raises(InputError, match="sqlite knows no time zones"):
        model.to_sql("sqlite")
    with pytest.raises(InputError, match="start_from reads times in America/New_York"):
        CompactRules(label="y", start_from=model, time_zone="UTC")


def test_an_unknown_time_zone_is_refused():
    with pytest.raises(InputError, match="'Paris' is not a time zone"):
        Ripper(label="y", time_zone="Paris")


@pytest.mark.parametrize("learner", [*LEARNERS, Scorecard])
def test_storms_come_back_neither_as_dates_nor_as_ids_nor_as_month_and_day(learn, rng, learner):
    at = times(rng, 730, rows=20_000)
    in_storm = at.between("2022-03-10", "2022-03-14") | at.between("2023-08-02", "2023-08-05")
    frame = pd.DataFrame({"at": at, "id": np.arange(len(at)), "year": at.dt.year, "x": rng.random(len(at))})
    model = learn(learner, frame.assign(y=in_storm | (frame.x > 0.8)))
    assert columns_tested(model) == {"x"}
    assert any("Rules do not bound 'at', 'id', 'year'" in note for note in model.training.notes)


def test_no_rule_names_a_date_that_is_held_as_text(learn, rng):
    days = times(rng, 100).dt.strftime("%Y-%m-%d")
    frame = pd.DataFrame({"day": days, "y": days.between("2022-03-10", "2022-03-11")})
    model = learn(CompactRules, frame)
    assert not model.rules and "'day' holds dates as text" in model.training.notes[0]
    assert columns_tested(learn(CompactRules, frame, features=["day"])) == {"day"}


def test_spells_of_weather_do_not_come_back_as_the_day_of_the_month(rng):
    tried = []
    for _ in range(20):
        at, weather = times(rng, 120, rows=30_000), np.convolve(rng.normal(size=123), np.ones(4), "valid")
        chances = 0.3 + 0.05 * weather[at.dt.day_of_year - 1]
        model = Ripper(label="y", max_rules=0).fit(
            pd.DataFrame({"at": at, "y": rng.random(len(at)) < chances})
        )
        tried.append("day(at)" in model.training.columns)
    assert sum(tried) <= 2


def test_a_trend_does_not_come_back_as_the_month(learn, rng):
    at = times(rng, 365, start="2022-07-01")
    assert not learn(CompactRules, pd.DataFrame({"at": at, "y": at > "2023-03-01"})).rules


def test_naming_the_time_in_features_allows_bounds(learn, rng):
    at = times(rng, 100)
    model = learn(CompactRules, pd.DataFrame({"at": at, "y": at > "2022-03-01"}), features=["at"])
    assert conditions(model) == {"at > timestamp '2022-03-01 00:00:00'"}


@pytest.mark.parametrize("name", ["date_of_birth", "geboren"])
def test_a_bound_on_a_date_of_birth_stays(learn, rng, name):
    born = rng.permutation(times(rng, 50 * 365, start="1950").dt.normalize())
    frame = pd.DataFrame({name: born, "at": times(rng, 30), "y": born > pd.Timestamp("1990")})
    assert columns_tested(learn(CompactRules, frame)) == {name}


def test_a_gap_is_told_in_a_unit_that_a_person_would_use(learn, rng, in_spark):
    ordered, hours = times(rng, 300), rng.integers(1, 200, 6_000)
    frame = pd.DataFrame(
        {"ordered": ordered, "shipped": ordered + pd.to_timedelta(hours, "h"), "y": hours > 72}
    )
    model = learn(CompactRules, frame, target=True)
    assert conditions(model) == {"shipped - ordered > 3 days"}
    assert CompactRules(label="y", target=True, collect_limit_mb=0).fit(in_spark(frame)) == model


def test_a_gap_to_a_fixed_day_is_the_time_itself(learn, rng):
    at = times(rng, 300)
    frame = pd.DataFrame({"at": at, "exported": pd.Timestamp("2023-06-01"), "y": at > "2022-08-11"})
    assert not learn(CompactRules, frame).rules
