"""The programs that sparkrules is measured against."""
