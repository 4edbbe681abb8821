# Appendix A of the version of May 2016. The figures are in libsvm_guide.csv.
title: A Practical Guide to Support Vector Classification
authors: Hsu, Chang and Lin
data_source: https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/

# The guide starts from LIBSVM's defaults: C = 1, and a gamma of one over the number of features.
shared: dataset=file dataset.scale=minmax solver=svm kernel=rbf C=1
sweeps:
  svmguide1_unscaled_test:
    dataset.path=svmguide1 dataset.test_path=svmguide1.t dataset.scale=none kernel.gamma=0.25
  svmguide1_scaled_test:
    dataset.path=svmguide1 dataset.test_path=svmguide1.t kernel.gamma=0.25
  svmguide1_tuned_folds:
    dataset.path=svmguide1 dataset.folds=5 C=2 kernel.gamma=2
  svmguide1_tuned_test:
    dataset.path=svmguide1 dataset.test_path=svmguide1.t C=2 kernel.gamma=2
  svmguide2_unscaled_folds:
    dataset.path=svmguide2 dataset.folds=5 dataset.scale=none kernel.gamma=0.05
  svmguide2_scaled_folds:
    dataset.path=svmguide2 dataset.folds=5 kernel.gamma=0.05
  svmguide2_tuned_folds:
    dataset.path=svmguide2 dataset.folds=5 C=2 kernel.gamma=0.5
  svmguide3_unscaled_test:
    dataset.path=svmguide3 dataset.test_path=svmguide3.t dataset.scale=none kernel.gamma=0.0476190476190476
  svmguide3_scaled_test:
    dataset.path=svmguide3 dataset.test_path=svmguide3.t kernel.gamma=0.0476190476190476
  svmguide3_tuned_folds:
    dataset.path=svmguide3 dataset.folds=5 C=128 kernel.gamma=0.125
  svmguide3_tuned_test:
    dataset.path=svmguide3 dataset.test_path=svmguide3.t C=128 kernel.gamma=0.125

notes:
  - The guide takes each data set through three steps. It trains on the features as they are,
    then on features scaled to [−1, 1], and then on the scaled features with C and γ tuned.
  - Each five-fold figure in the guide comes from one unstratified shuffle, and so may lie a few
    standard deviations from our mean over many stratified ones. We also scale within each fold,
    where the guide scales the whole file first.
  - The tuned five-fold figures tend to lie above our mean. Each is the best of 110 settings on the
    very shuffle that chose it, so it includes that shuffle's luck. Ours come from fresh shuffles.
  - The guide's 96.15 is an effect of LIBSVM's stopping rule. One test row of svmguide1 lies so near
    the boundary that the tolerance decides its class, and the exact optimum scores 96.125. That is
    why the rule allows one test row.
  - The test file of svmguide3 has 41 rows of a single class, so one row is 2.4 points.
