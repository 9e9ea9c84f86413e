# Databricks notebook source
# MAGIC %md
# MAGIC # From a table to rules to a scored table
# MAGIC
# MAGIC First install the sparkrules wheel, as a cluster library or in the serverless Environment panel.
# MAGIC Run the next cell, fill in the widgets that appear, then run the rest.

# COMMAND ----------

dbutils.widgets.text("table", "", "Table to learn from")
dbutils.widgets.text("label", "", "Column to predict")
dbutils.widgets.text("exclude", "", "Columns to leave out, with commas")
dbutils.widgets.text("held_out", "pmod(xxhash64(to_json(struct(*))), 5) = 0", "Rows held out (SQL)")
dbutils.widgets.text("model_path", "", "Model folder, under /Volumes")
dbutils.widgets.text("scored_table", "", "Table to write")
dbutils.widgets.text("scratch_dir", "", "Scratch folder (serverless, optional)")
dbutils.widgets.dropdown("overwrite", "no", ["no", "yes"], "Replace the model and the scored table")

# COMMAND ----------

from pyspark.sql import functions as F

from sparkrules import CompactRules, InputError, RuleModel
from sparkrules.io.writing.destinations import Table
from sparkrules.io.writing.overlap import refuse_same_table


def required(widget: str) -> str:
    if value := dbutils.widgets.get(widget).strip():
        return value
    raise InputError(f"Fill in the widget {widget!r}.")


table_name, label, model_path, scored_table = map(required, ["table", "label", "model_path", "scored_table"])
overwrite = dbutils.widgets.get("overwrite") == "yes"

# Before the fit, so that it is not lost to a name that is taken.
RuleModel.check_save(model_path, overwrite, spark)
refuse_same_table(scored_table, spark.table(table_name))
output = Table(spark, scored_table, format=None, options={}, overwrite=overwrite)
output.check()

# COMMAND ----------

# MAGIC %md ## Learn

# COMMAND ----------

table = spark.table(table_name)
marked = table.withColumn("_held_out", F.expr(required("held_out")).eqNullSafe(True))
training = marked.where("NOT _held_out").drop("_held_out")
held_out = marked.where("_held_out").drop("_held_out")

model = CompactRules(
    label=label,
    exclude=[name.strip() for name in dbutils.widgets.get("exclude").split(",") if name.strip()],
    scratch_dir=dbutils.widgets.get("scratch_dir").strip() or None,
).fit(training)
model

# COMMAND ----------

# MAGIC %md ## Evaluate on the held-out rows

# COMMAND ----------

model.evaluate(held_out)

# COMMAND ----------

# MAGIC %md ## Save, load and score

# COMMAND ----------

model.save(model_path, overwrite, spark)
scored = RuleModel.load(model_path, spark).transform(table)
output.write(scored)
display(spark.table(scored_table))
