"""All that belongs to "A Fast Training Algorithm for Unbiased Proximal SVM", the UPSVM paper."""
