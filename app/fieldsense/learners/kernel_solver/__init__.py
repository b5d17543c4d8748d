"""The solver under the kernel ELM and the LS-SVM."""
