"""From a raw table to numbers: reading, the meaning of columns, encoding, folds and writing.

table = open_table(source, [target])
profile = profile_table(table, Options(target=target))
folds = profile.folds(10, seed=0)
for encoded in Encoder(profile.schema).batches(table):
    labels = folds.assign(encoded.keys, encoded.times)
"""

from shrinkage.tables.encoder import Encoded, Encoder
from shrinkage.tables.folds import HELD_OUT, CrossedFolds, Folds
from shrinkage.tables.layout import DesignColumn, Layout, design_layout
from shrinkage.tables.opening import OnCluster, open_table
from shrinkage.tables.options import Options
from shrinkage.tables.origins import with_origins
from shrinkage.tables.profile import Profile, profile_table
from shrinkage.tables.schema import Factor, Number, Schema
from shrinkage.tables.strata import stratified
from shrinkage.tables.surprises import Surprises
from shrinkage.tables.table import Batch, Table
from shrinkage.tables.training_rows import without_test_rows
from shrinkage.tables.writer import refuse_input, replacing, write_table

__all__ = [
    "HELD_OUT",
    "Batch",
    "CrossedFolds",
    "DesignColumn",
    "Encoded",
    "Encoder",
    "Factor",
    "Folds",
    "Layout",
    "Number",
    "OnCluster",
    "Options",
    "Profile",
    "Schema",
    "Surprises",
    "Table",
    "design_layout",
    "open_table",
    "profile_table",
    "refuse_input",
    "replacing",
    "stratified",
    "with_origins",
    "without_test_rows",
    "write_table",
]
