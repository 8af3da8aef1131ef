from .errors import ConvergenceWarning as ConvergenceWarning
from .errors import InputError as InputError
from .errors import LimitError as LimitError
from .errors import ShrinkageWarning as ShrinkageWarning
from .estimators.components import PCRegression as PCRegression
from .estimators.components import PLSRegression as PLSRegression
from .estimators.elastic_net import ElasticNet as ElasticNet
from .estimators.elastic_net import Lasso as Lasso
from .estimators.elastic_net_cv import ElasticNetCV as ElasticNetCV
from .estimators.elastic_net_cv import LassoCV as LassoCV
from .estimators.lars import Lars as Lars
from .estimators.lars import LassoLars as LassoLars
from .estimators.lars import LassoLarsIC as LassoLarsIC
from .estimators.linear_regression import LinearRegression as LinearRegression
from .estimators.paths import fit_path as fit_path
from .estimators.ridge import Ridge as Ridge
from .estimators.ridge_cv import RidgeCV as RidgeCV
from .methods.conventions import convert_penalty as convert_penalty
from .results import Path as Path

__version__: str
