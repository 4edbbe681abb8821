# TEMPORARY
from svmrepro.kernels.dense import dense_column as dense_column
