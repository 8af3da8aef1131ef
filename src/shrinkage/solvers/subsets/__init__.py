"""Methods that choose among terms: stepwise and best subset."""
