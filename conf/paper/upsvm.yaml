# The figures are in upsvm.csv.
# This paper has a report of its own, in svmrepro/papers/upsvm, which also judges its claims.
title: A Fast Training Algorithm for Unbiased Proximal SVM
sweeps:
  circles: experiment=circles solver=[smo,smo_platt,psvm,upsvm]
  gaussians: experiment=gaussians solver=[smo,smo_platt,psvm,upsvm]
  # No claim rests on the plain readings, so they need no second SMO.
  circles_by_area: experiment=circles_by_area solver=[smo,psvm,upsvm]
  gaussians_as_printed: experiment=gaussians_as_printed solver=[smo,psvm,upsvm]
