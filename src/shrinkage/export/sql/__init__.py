"""A model as a query. `statement` puts it together, from the raw cells up to the prediction."""
