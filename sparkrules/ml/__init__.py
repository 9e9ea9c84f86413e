"""The learners as a Spark ML stage. Nothing else imports `pyspark.ml`, which some clusters lack."""

from sparkrules.ml.classifier import RuleClassificationModel, RuleClassifier

__all__ = ["RuleClassificationModel", "RuleClassifier"]
