import pytest

from sparkrules import InputError, RuleModel
from tests.evaluation.planted import MODEL, PLANTED, planted


def test_decay_that_cannot_be_checked_fails_the_gate():
    assert "no counts" in PLANTED.evaluate(planted(1, 50)).failures(max_decayed=0)[0]
    assert "not weighted" in MODEL.evaluate(planted(1, 50), weight="a").failures(max_decayed=0)[0]


def test_the_gate_gives_a_line_for_each_threshold_missed():
    result = MODEL.evaluate(planted(1, broken="a"))

    assert result.failures() == result.failures(0.8, 0.7, 0.8, max_decayed=1) == []
    assert result.failures(min_precision=0.9, target=False) == []
    accuracy, precision, decay = result.failures(0.9, 0.9, target="true", max_decayed=0)
    assert accuracy == f"The accuracy is {result.accuracy:.4f}, under the minimum of 0.9."
    assert precision.startswith("The precision of true is 0.7")
    assert decay == "Rules decayed or stopped firing: 1 (a), over the maximum of 0."


def test_a_model_that_never_predicts_a_class_fails_a_precision_floor():
    result = RuleModel.parse("ELSE y = false").evaluate(planted(1, 50))
    assert result.failures(min_precision=0.1) == [
        "The precision of true cannot be checked: it is never predicted."
    ]


@pytest.mark.parametrize("options", [{"min_accuracy": 90}, {"target": "maybe"}, {"max_decayed": -1}])
def test_an_unusable_threshold_is_refused(options):
    with pytest.raises(InputError):
        MODEL.evaluate(planted(1, 50)).failures(**options)
