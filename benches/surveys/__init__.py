"""The families of the survey. Each draws its cases from a seed."""
