"""The large-margin SVM, solved through its dual."""
