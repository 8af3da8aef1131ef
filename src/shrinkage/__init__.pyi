from .errors import ConvergenceWarning as ConvergenceWarning
from .errors import InputError as InputError
from .errors import LimitError as LimitError
from .errors import ShrinkageWarning as ShrinkageWarning
from .estimators.elastic_net import ElasticNet as ElasticNet
from .estimators.elastic_net import Lasso as Lasso
from .estimators.elastic_net_cv import ElasticNetCV as ElasticNetCV
from .estimators.elastic_net_cv import LassoCV as LassoCV
from .estimators.linear_regression import LinearRegression as LinearRegression
from .estimators.paths import fit_path as fit_path
from .estimators.ridge import Ridge as Ridge
from .estimators.ridge_cv import RidgeCV as RidgeCV
from .methods.conventions import convert_penalty as convert_penalty
from .results import Path as Path

__version__: str
