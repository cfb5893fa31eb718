"""Plans convolutions: their epilogues, the choice of kernel, and a module for each kernel."""
