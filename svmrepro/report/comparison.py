# TEMPORARY
from svmrepro.papers.upsvm.comparison import published as published
