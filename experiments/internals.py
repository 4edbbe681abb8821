"""All that the studies and benchmarks import from beyond svmrepro's public interface, and why."""

# ruff: noqa: F401

# A study's intervals must be those of the reports.
from svmrepro.analysis.summary import margin, standard_error

# Two studies compare with the Bayes rule, which the public interface only reports as an accuracy.
from svmrepro.datasets import Split, bayes_accuracy, bayes_margin

# One study needs the paper's printed times, which must have only one copy.
from svmrepro.papers.upsvm.comparison import published

# Nothing else tells the time of a fit from that of compiling it.
from svmrepro.runtime.compiled import clock

# isort: split
# The pages and figures should look and read like the reports.
from svmrepro.common.text import listing
from svmrepro.harness.measure.machine import cpu_name
from svmrepro.report.figures import style
from svmrepro.report.wording import duration, rounded, solver_name, span
