"""These modules turn jobs into runs, and checks into verdicts."""
