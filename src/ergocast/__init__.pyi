# The public names. `__init__.py` reads this file, and imports each name on first use.

from . import numeric as numeric, processes as processes
from ._engine.compilation import COMPILED as COMPILED
from ._engine.model import NEW_SYMBOL_BITS as NEW_SYMBOL_BITS
from .analysis.anomalies.detector import Detector as Detector
from .analysis.anomalies.findings import Anomaly as Anomaly, Findings as Findings
from .analysis.anomalies.ranking import find_anomalies as find_anomalies
from .analysis.arrays import SymbolScores as SymbolScores, score_symbols as score_symbols
from .analysis.cases.graph import Transition as Transition, count_transitions as count_transitions
from .analysis.cases.prediction import (
    predict_continuation as predict_continuation,
    predict_outcome as predict_outcome,
    predict_remaining_time as predict_remaining_time,
)
from .analysis.comparison import Comparison as Comparison, compare_rules as compare_rules
from .analysis.contexts import Context as Context, contexts as contexts
from .analysis.lookahead import (
    Chance as Chance,
    Outlook as Outlook,
    ahead as ahead,
    chance as chance,
    probability as probability,
    sample as sample,
)
from .analysis.scoring import (
    Score as Score,
    compute_log_probability as compute_log_probability,
    score as score,
)
from .errors import (
    ErgocastError as ErgocastError,
    FormatError as FormatError,
    SettingError as SettingError,
    SymbolError as SymbolError,
)
from .estimate import Distribution as Distribution, Estimate as Estimate
from .events import Event as Event
from .keyed import (
    KeyedState as KeyedState,
    ReleasedKey as ReleasedKey,
    expire_keys as expire_keys,
    release_key as release_key,
    start_keyed as start_keyed,
    step_keyed as step_keyed,
)
from .markers import (
    BEGIN as BEGIN,
    END as END,
    GAP as GAP,
    Marker as Marker,
    delimit as delimit,
    format_label as format_label,
)
from .numeric import NumericEstimate as NumericEstimate
from .numeric.bins import Bins as Bins
from .rules.base import Rule as Rule
from .rules.blend.settings import Blend as Blend
from .rules.covariates.explanation import (
    CovariateEffect as CovariateEffect,
    explain_covariates as explain_covariates,
)
from .rules.forward.settings import Forward as Forward
from .rules.registry import RULES as RULES
from .rules.weighted import ContextMatch as ContextMatch, WeightedRule as WeightedRule
from .serialization.format import dumps as dumps, loads as loads, read_sections as read_sections
from .state import State as State
from .transitions import (
    fold as fold,
    fold_sequences as fold_sequences,
    freeze as freeze,
    merge as merge,
    recurrences as recurrences,
    scan as scan,
    start as start,
    step as step,
    update as update,
)

__version__: str
