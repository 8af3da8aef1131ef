"""From rows to the cross-products that methods consume: scaling, folds and routes."""
